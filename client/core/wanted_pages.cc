#include "client/core/wanted_pages.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace tessera {

WantedPages::Pages& WantedPages::PagesOf(TextureIndex tile) {
  if (Raw(tile) >= by_tile_.size()) by_tile_.resize(Raw(tile) + 1);
  return by_tile_[Raw(tile)];
}

bool WantedPages::Contains(ShaderPage page) const {
  return Raw(page.texture()) < by_tile_.size() && by_tile_[Raw(page.texture())].contains(page);
}

void WantedPages::Forget(TextureIndex tile) { size_ -= std::exchange(PagesOf(tile), {}).size(); }

// Null if the view is full.
WantedPages::Wanted* WantedPages::FindOrAdd(ShaderPage page) {
  Pages& pages = PagesOf(page.texture());
  if (size_ >= limit_ && !pages.contains(page)) return nullptr;
  const auto [found, added] = pages.try_emplace(page);
  size_ += added;
  return &found.value();
}

void WantedPages::Touch(ShaderPage page, uint32_t height, uint32_t coverage) {
  Wanted* wanted = FindOrAdd(page);
  if (wanted == nullptr) return;
  if (std::exchange(wanted->seen, frame_) != frame_) {
    wanted->height = wanted->coverage = 0;
    touched_[page.mip()].push_back(page);
  }
  wanted->height = std::max<uint32_t>(wanted->height, height);
  wanted->coverage = std::min<uint64_t>(uint64_t{wanted->coverage} + coverage, UINT32_MAX);
}

ViewChanges WantedPages::See(const RetiredFrame& frame, uint32_t linger, const PageTable& table) {
  ++frame_;
  for (const Mark& mark : frame.marks) {
    const TextureLayout* layout = tiles_.LayoutOf(mark.page);
    if (layout == nullptr) continue;
    Touch(mark.page, 0, mark.coverage);
    // Trilinear filtering reads these too.
    layout->ForEachPageAbove(mark.page, [this](ShaderPage above) { Touch(above, 1, 0); });
  }
  ViewChanges changes;
  std::vector<ShaderPage> in_view;
  in_view.reserve(in_view_.size());
  for (std::vector<ShaderPage>& level : touched_) {
    for (const ShaderPage page : level) {
      Wanted& wanted = PagesOf(page.texture())[page];
      const Wanted seen = wanted;
      // Coverage wavers from frame to frame, so only a large change counts.
      const Rank rank =
          MakeRank(seen.height, static_cast<uint32_t>(std::bit_width(seen.coverage)) / 2);
      if (seen.seen_rank == 0 || HeightOf(rank) != HeightOf(seen.seen_rank) ||
          std::abs(rank - seen.seen_rank) > 1) {
        wanted.seen_rank = rank;
        Settle(page, wanted, changes);
      }
      in_view.push_back(page);
      // The tail's first page is enough of a last resort, and shows that the tail is in use.
      const TextureLayout& layout = *tiles_[page.texture()].layout;
      if (const std::optional<ShaderPage> parent = layout.Parent(page);
          parent && page.mip() < layout.first_tail_mip())
        Touch(*parent, seen.height + 1, seen.coverage);
    }
    level.clear();
  }
  for (const ShaderPage page : in_view_) {
    Pages& pages = PagesOf(page.texture());
    const auto found = pages.find(page);
    if (found == pages.end() || found->second.seen == frame_) continue;
    if (frame.overflowed || (frame_ - found->second.seen <= linger && table.Contains(page))) {
      in_view.push_back(page);
    } else {
      found.value().seen_rank = 0;
      Settle(page, found.value(), changes);
    }
  }
  in_view_ = std::move(in_view);
  return changes;
}

ViewChanges WantedPages::Request(std::span<const ShaderPage> pages, uint32_t importance) {
  ViewChanges changes;
  if (importance > 0 && !pages.empty()) {
    changes.wanted.reserve(pages.size());
    Pages& first = PagesOf(pages.front().texture());
    if (first.empty() && pages.back().texture() == pages.front().texture() &&
        first.bucket_count() < pages.size())
      first.reserve(pages.size());
  }
  for (const ShaderPage page : pages) {
    Wanted* wanted = tiles_.LayoutOf(page) != nullptr ? FindOrAdd(page) : nullptr;
    if (wanted == nullptr) continue;
    wanted->requested_rank = importance == 0 ? 0 : MakeRank(page.mip(), importance);
    Settle(page, *wanted, changes);
  }
  return changes;
}

// May erase `wanted`.
void WantedPages::Settle(ShaderPage page, Wanted& wanted, ViewChanges& changes) {
  const Rank rank = std::max(wanted.seen_rank, wanted.requested_rank);
  if (std::exchange(wanted.sent_rank, rank) != rank) {
    if (rank == 0) {
      changes.dropped.push_back(page);
    } else {
      changes.wanted.emplace_back(rank, page);
    }
  }
  if (rank == 0) size_ -= PagesOf(page.texture()).erase(page);
}

ViewChanges WantedPages::Restate(TextureIndex tile) const {
  ViewChanges changes;
  if (Raw(tile) >= by_tile_.size()) return changes;
  for (const auto& [page, wanted] : by_tile_[Raw(tile)])
    changes.wanted.emplace_back(wanted.sent_rank, page);
  return changes;
}

}  // namespace tessera
