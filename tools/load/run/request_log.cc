#include "tools/load/run/request_log.h"

#include <algorithm>

#include "common/base/status.h"

namespace tessera::load {

Result<Texture> RequestLog::Open(const std::function<Result<Texture>()>& open) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const Texture texture, open());
  if (texture.index >= texture_of_index_.size()) texture_of_index_.resize(texture.index + 1);
  texture_of_index_[texture.index] = texture_count_++;
  return texture;
}

Clock::time_point RequestLog::EndWait(Entry& entry) {
  const auto change = open_changes_.find(std::exchange(entry.awaited_by, 0));
  const Clock::time_point time = change->second.time;
  if (--change->second.awaited == 0) open_changes_.erase(change);
  return time;
}

void RequestLog::Change(std::span<const PageKey> leaving, std::span<const PageKey> entering) {
  const std::lock_guard lock(mutex_);
  Tally& tally = board_.TallyOf(client_);
  for (const PageKey page : leaving) {
    const auto found = entries_.find(page);
    Entry& entry = found->second;
    entry.in_view = false;
    if (entry.awaited_by != 0) {
      EndWait(entry);
      ++tally.cancelled;
    }
    if (entry.mapping == 0) {
      entries_.erase(found);
    } else {
      --mapped_in_view_;
    }
  }
  ++last_change_;
  const Role& role = workload_.roles()[client_];
  size_t awaited = 0;
  for (const PageKey page : entering) {
    Entry& entry = entries_[page];
    entry.in_view = true;
    // A page that was just released is about to be unmapped, and this request gets its own answer.
    if (entry.mapping != 0 && !role.renders &&
        page.mip() < workload_.layout(role.scene, page.texture()).first_tail_mip())
      entry.mapping = 0;
    if (entry.mapping == 0) entry.awaited_by = last_change_;
    ++(entry.mapping == 0 ? awaited : mapped_in_view_);
  }
  tally.requests += entering.size();
  tally.delivered += entering.size() - awaited;
  if (awaited > 0) open_changes_[last_change_] = {Clock::now(), awaited};
}

void RequestLog::OnBatch(const Batch& batch) {
  const uint32_t scene = workload_.roles()[client_].scene;
  {
    const std::lock_guard lock(mutex_);
    const Clock::time_point now = Clock::now();
    Tally& tally = board_.TallyOf(client_);
    for (const Delta& delta : batch.deltas) {
      const PageKey page(texture_of_index_[delta.page.texture.index], delta.page.mip, delta.page.x,
                         delta.page.y);
      const auto found = entries_.try_emplace(page).first;
      Entry& entry = found->second;
      const bool was_shown = entry.in_view && entry.mapping != 0;
      if (delta.layers.empty()) {
        entry.mapping = 0;
        if (was_shown) {
          --mapped_in_view_;
          ++tally.displaced;
        }
        if (!entry.in_view) entries_.erase(found);
        continue;
      }
      entry.mapping = ++last_mapping_;
      if (entry.in_view && !was_shown) ++mapped_in_view_;
      if (entry.awaited_by != 0) {
        tally.latency.Add(now - EndWait(entry));
        ++tally.delivered;
      }
      if (board_.NoteDelivered(workload_.PageNumber(scene, page)))
        ++board_.clients()[client_].distinct;
    }
  }
  answered_.notify_one();
}

bool RequestLog::AwaitAnswers(size_t changes, Clock::duration limit) {
  std::unique_lock lock(mutex_);
  return answered_.wait_for(lock, limit, [&] { return open_changes_.size() < changes; });
}

void RequestLog::KeepAwaited(std::vector<PageKey>& leaving, std::vector<PageKey>& view) const {
  const auto seen = std::ssize(view);
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(leaving, [&](PageKey page) {
      if (entries_.at(page).awaited_by == 0) return false;
      view.push_back(page);
      return true;
    });
  }
  std::ranges::inplace_merge(view, view.begin() + seen);
}

size_t RequestLog::mapped_count() const {
  const std::lock_guard lock(mutex_);
  return mapped_in_view_;
}

uint64_t RequestLog::last_mapping() const {
  const std::lock_guard lock(mutex_);
  return last_mapping_;
}

std::vector<uint64_t> RequestLog::MappingsOf(std::span<const PageKey> pages) const {
  std::vector<uint64_t> mappings;
  mappings.reserve(pages.size());
  const std::lock_guard lock(mutex_);
  for (const PageKey page : pages) {
    const auto found = entries_.find(page);
    mappings.push_back(found == entries_.end() ? 0 : found->second.mapping);
  }
  return mappings;
}

}  // namespace tessera::load
