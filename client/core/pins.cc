#include "client/core/pins.h"

#include <algorithm>

#include "common/format/limits.h"

namespace tessera {

bool Pins::Contains(ShaderPage page) const {
  if (by_tile_.empty()) return false;
  const auto tile = by_tile_.find(page.texture());
  return tile != by_tile_.end() && tile->second.contains(page);
}

Pins::Pinned* Pins::Find(ShaderPage page) {
  return Contains(page) ? &by_tile_[page.texture()][page] : nullptr;
}

void Pins::AppendTo(std::vector<ShaderPage>& pages) const {
  for (const auto& [tile, pinned] : by_tile_) {
    for (const auto& [page, state] : pinned) pages.push_back(page);
  }
}

void Pins::Pin(std::span<const ShaderPage> pages) {
  // A page whose earlier pin has no answer yet is named again, since that one may be refused.
  std::vector<ShaderPage> unsure;
  for (const ShaderPage page : pages) {
    if (tiles_.LayoutOf(page) == nullptr) continue;
    const auto [pinned, added] =
        by_tile_[page.texture()].try_emplace(page, Pinned{last_command_ + 1});
    if (!pinned->second.accepted) unsure.push_back(page);
    if (added) on_change_(page);
  }
  Send(unsure);
}

void Pins::Send(std::span<const ShaderPage> pages) {
  if (pages.empty() || !tiles_.ToWire(pages[0])) return;
  while (!pages.empty()) {
    const std::span<const ShaderPage> part = pages.first(std::min(pages.size(), kMaxPagesAtOnce));
    context_.daemon->Pin(tiles_.ToWire(part));
    unanswered_.push_back({++last_command_, {part.begin(), part.end()}});
    for (const ShaderPage page : part) Find(page)->last_command = last_command_;
    pages = pages.subspan(part.size());
  }
}

void Pins::Remove(ShaderPage page) {
  Pages& pinned = by_tile_[page.texture()];
  pinned.erase(page);
  if (pinned.empty()) by_tile_.erase(page.texture());
  on_change_(page);
}

void Pins::Unpin(std::span<const ShaderPage> pages) {
  std::vector<ShaderPage> removed;
  for (const ShaderPage page : pages) {
    if (!Contains(page)) continue;
    Remove(page);
    removed.push_back(page);
  }
  if (const std::vector<WirePage> wire = tiles_.ToWire(removed); !wire.empty())
    context_.daemon->Unpin(wire);
}

void Pins::Restate(TextureIndex tile) {
  if (!by_tile_.contains(tile)) return;
  std::vector<ShaderPage> pages;
  Pages& pinned = by_tile_[tile];
  for (auto page = pinned.begin(); page != pinned.end(); ++page) {
    page.value() = {last_command_ + 1};
    pages.push_back(page.key());
  }
  std::ranges::sort(pages, std::greater());
  Send(pages);
}

void Pins::OnAccepted() {
  if (unanswered_.empty()) return;
  for (const ShaderPage page : unanswered_.front().pages) {
    Pinned* pinned = Find(page);
    if (pinned != nullptr && pinned->first_command <= unanswered_.front().number)
      pinned->accepted = true;
  }
  unanswered_.pop_front();
}

// The pages that only the oldest unanswered command could have pinned.
std::vector<ShaderPage> Pins::TakeDependents() {
  if (unanswered_.empty()) return {};
  Command command = std::move(unanswered_.front());
  unanswered_.pop_front();
  std::erase_if(command.pages, [&](ShaderPage page) {
    const Pinned* pinned = Find(page);
    return pinned == nullptr || pinned->accepted || pinned->last_command != command.number;
  });
  return std::move(command.pages);
}

void Pins::OnRefused() {
  for (const ShaderPage page : TakeDependents()) Remove(page);
}

void Pins::RepeatRefused() { Send(TakeDependents()); }

}  // namespace tessera
