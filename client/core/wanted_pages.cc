#include "client/core/wanted_pages.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace tessera {
namespace {

ShaderPage SquareOf(ShaderPage page) {
  return {page.texture(), page.mip(), page.x() & ~3U, page.y() & ~3U};
}
uint32_t PlaceInSquare(ShaderPage page) { return page.y() % 4 * 4 + page.x() % 4; }

}  // namespace

Rank WantedPages::Pages::SeenRank(ShaderPage page) const {
  const auto found = seen.empty() ? seen.end() : seen.find(page);
  return found == seen.end() ? 0 : found->second.rank;
}

Rank WantedPages::Pages::RequestedRank(ShaderPage page) const {
  const auto found = requested.empty() ? requested.end() : requested.find(SquareOf(page));
  return found == requested.end() ? 0 : found->second[PlaceInSquare(page)];
}

WantedPages::Pages& WantedPages::PagesOf(TextureIndex tile) {
  if (Raw(tile) >= by_tile_.size()) by_tile_.resize(Raw(tile) + 1);
  return by_tile_[Raw(tile)];
}

bool WantedPages::Contains(ShaderPage page) const {
  if (Raw(page.texture()) >= by_tile_.size()) return false;
  const Pages& pages = by_tile_[Raw(page.texture())];
  return pages.SeenRank(page) != 0 || pages.RequestedRank(page) != 0;
}

void WantedPages::Forget(TextureIndex tile) { size_ -= std::exchange(PagesOf(tile), {}).size; }

void WantedPages::Touch(ShaderPage page, uint32_t height, uint32_t coverage) {
  Seen& seen = PagesOf(page.texture()).seen[page];
  if (std::exchange(seen.frame, frame_) != frame_) {
    seen.height = seen.coverage = 0;
    touched_[page.mip()].push_back(page);
  }
  seen.height = std::max<uint32_t>(seen.height, height);
  seen.coverage = std::min<uint64_t>(uint64_t{seen.coverage} + coverage, UINT32_MAX);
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
      Pages& pages = PagesOf(page.texture());
      Seen& seen = pages.seen[page];
      // Coverage wavers from frame to frame, so only a large change counts.
      const Rank rank =
          MakeRank(seen.height, static_cast<uint32_t>(std::bit_width(seen.coverage)) / 2);
      if (seen.rank == 0 || HeightOf(rank) != HeightOf(seen.rank) || std::abs(rank - seen.rank) > 1)
        SetRank(page, seen.rank, rank, pages.RequestedRank(page), changes);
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
    const auto found = pages.seen.find(page);
    if (found == pages.seen.end() || found->second.frame == frame_) continue;
    if (frame.overflowed || (frame_ - found->second.frame <= linger && table.Contains(page))) {
      in_view.push_back(page);
    } else {
      SetRank(page, found.value().rank, 0, pages.RequestedRank(page), changes);
      pages.seen.erase(found);
    }
  }
  in_view_ = std::move(in_view);
  return changes;
}

ViewChanges WantedPages::Request(std::span<const ShaderPage> pages, uint32_t importance) {
  ViewChanges changes;
  if (importance > 0) changes.wanted.reserve(pages.size());
  for (const ShaderPage page : pages) {
    if (tiles_.LayoutOf(page) == nullptr) continue;
    Pages& of_tile = PagesOf(page.texture());
    RequestedRanks& square = of_tile.requested[SquareOf(page)];
    SetRank(page, square[PlaceInSquare(page)],
            importance == 0 ? 0 : MakeRank(page.mip(), importance), of_tile.SeenRank(page),
            changes);
    if (square == RequestedRanks()) of_tile.requested.erase(SquareOf(page));
  }
  return changes;
}

void WantedPages::SetRank(ShaderPage page, Rank& rank, Rank value, Rank other,
                          ViewChanges& changes) {
  const Rank before = std::max(rank, other);
  const Rank after = std::max(value, other);
  if (before == 0 && size_ >= limit_) return;
  rank = value;
  if (after == before) return;
  if (after == 0) {
    changes.dropped.push_back(page);
  } else {
    changes.wanted.emplace_back(after, page);
  }
  const int growth = int{after != 0} - int{before != 0};
  size_ += growth;
  PagesOf(page.texture()).size += growth;
}

ViewChanges WantedPages::Restate(TextureIndex tile) const {
  ViewChanges changes;
  if (Raw(tile) >= by_tile_.size()) return changes;
  const Pages& pages = by_tile_[Raw(tile)];
  for (const auto& [page, seen] : pages.seen) {
    if (seen.rank > pages.RequestedRank(page)) changes.wanted.emplace_back(seen.rank, page);
  }
  for (const auto& [first, square] : pages.requested) {
    for (uint32_t place = 0; place < square.size(); ++place) {
      const ShaderPage page(tile, first.mip(), first.x() + place % 4, first.y() + place / 4);
      if (square[place] != 0 && square[place] >= pages.SeenRank(page))
        changes.wanted.emplace_back(square[place], page);
    }
  }
  return changes;
}

}  // namespace tessera
