#include "client/core/exact_set.h"

#include "common/base/status.h"
#include "common/format/limits.h"
#include "fmt/format.h"

namespace tessera {

void ExactSet::Require(CallId call, std::vector<ShaderPage> pages) {
  std::erase_if(pages, [this](ShaderPage page) { return tiles_.LayoutOf(page) == nullptr; });
  const SortedPages named(std::exchange(pages, {}));
  if (named.all().size() > kMaxPagesAtOnce)
    return context_.host.Answer(call, ResourceExhaustedError(fmt::format(
                                          "an exact set has at most {} pages", kMaxPagesAtOnce)));
  if (call_) Finish(CancelledError("a newer exact set has replaced this one"));
  // The tails are held too: the pool may take those that no frame is known to sample.
  pages.assign(named.all().begin(), named.all().end());
  TextureIndex previous{};
  for (const ShaderPage page : named.all()) {
    if (std::exchange(previous, page.texture()) == page.texture()) continue;
    const TextureLayout& layout = *tiles_[page.texture()].layout;
    for (uint32_t mip = layout.first_tail_mip();
         mip < layout.mips() && pages.size() < kMaxPagesAtOnce; ++mip)
      pages.emplace_back(page.texture(), mip, 0, 0);
  }
  call_ = {call, SortedPages(std::move(pages))};
}

void ExactSet::Send() {
  if (context_.daemon == nullptr) return;
  if (call_ && call_->sent_as == 0) {
    const Result<bool> open = tiles_.AreOpen(call_->pages.all());
    if (!open.ok()) {
      Finish(open.status());
    } else if (*open) {
      call_->sent_as = ++context_.last_exact_id;
      call_->has_been_sent = true;
      context_.daemon->ExactSet(call_->sent_as, tiles_.ToWire(call_->pages.all()));
    }
  }
  if (!held_is_unsent_ || (call_ && call_->has_been_sent)) return;
  // Once, when the last of its files has been passed, and not for each of them.
  if (std::ranges::any_of(held_.all(), [this](ShaderPage page) {
        return tiles_[page.texture()].state == Tile::State::kOpening;
      }))
    return;
  held_is_unsent_ = false;
  context_.daemon->ExactSet(0, tiles_.ToWire(held_.all()));
}

void ExactSet::Finish(const Status& status) {
  const Call call = *std::exchange(call_, std::nullopt);
  // The daemon may have put the failed set in the old one's place already.
  held_is_unsent_ = !status.ok() && (held_is_unsent_ || call.has_been_sent);
  context_.host.Answer(call.id, status.ok() ? Result<bool>(true) : status);
}

void ExactSet::OnReply(const ExactReply& reply) {
  if (!call_ || call_->sent_as == 0 || call_->sent_as != reply.id) return;
  if (reply.refusal.ok()) Hold(std::move(call_->pages));
  Finish(reply.refusal);
}

void ExactSet::GiveUp(CallId call) {
  if (!call_ || call_->id != call) return;
  // A set that had to wait has cost the old one its pages, which others may be using by now.
  if (call_->has_been_sent) Hold({});
  Finish(CancelledError("the call has timed out"));
}

void ExactSet::Hold(SortedPages pages) {
  const SortedPages before = std::exchange(held_, std::move(pages));
  std::vector<ShaderPage> changed;
  std::ranges::set_symmetric_difference(before.all(), held_.all(), std::back_inserter(changed));
  for (const ShaderPage page : changed) on_change_(page);
}

void ExactSet::OnOpened(TextureIndex tile) {
  held_is_unsent_ = held_is_unsent_ || held_.HasTile(tile);
  if (call_ && call_->pages.HasTile(tile)) call_->sent_as = 0;
}

void ExactSet::Forget(TextureIndex tile) {
  held_.RemoveTile(tile);
  if (!call_ || !call_->pages.HasTile(tile)) return;
  call_->pages.RemoveTile(tile);
  call_->sent_as = 0;
}

void ExactSet::EndSession() {
  if (!call_) return;
  call_->sent_as = 0;
  call_->has_been_sent = false;
}

}  // namespace tessera
