#include "client/wanted_pages.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace tessera {
namespace {

constexpr size_t kPrefetchDistance = 8;

}  // namespace

void WantedPages::Reset(uint32_t texture, std::shared_ptr<const TextureLayout> layout) {
  if (texture >= textures_.size()) textures_.resize(texture + 1);
  textures_[texture] = {std::move(layout)};
}

const TextureLayout* WantedPages::LayoutOf(PageKey page) const {
  const TextureLayout* layout =
      page.texture() < textures_.size() ? textures_[page.texture()].layout.get() : nullptr;
  return layout != nullptr && layout->Contains(page) ? layout : nullptr;
}

bool WantedPages::Keeps(PageKey page) const {
  const TextureLayout* layout = LayoutOf(page);
  return layout != nullptr && (page.mip() >= layout->first_tail_mip() ||
                               textures_[page.texture()].wanted.contains(page));
}

void WantedPages::Touch(PageKey page, uint32_t height, uint32_t coverage) {
  Pages& of = textures_[page.texture()];
  if (page.mip() >= of.layout->first_tail_mip()) return;
  Wanted& wanted = of.wanted[page];
  if (std::exchange(wanted.seen, frame_) != frame_) {
    wanted.height = wanted.coverage = 0;
    touched_[page.mip()].push_back(page);
  }
  wanted.height = std::max<uint32_t>(wanted.height, height);
  wanted.coverage = std::min<uint64_t>(uint64_t{wanted.coverage} + coverage, UINT32_MAX);
}

ViewChanges WantedPages::See(const RetiredFrame& frame, uint32_t linger, const PageTable& table) {
  ++frame_;
  for (const Mark& mark : frame.marks) {
    const TextureLayout* layout = LayoutOf(mark.page);
    if (layout == nullptr) continue;
    Touch(mark.page, 0, mark.coverage);
    // Trilinear filtering reads these too.
    layout->ForEachPageAbove(mark.page, [this](PageKey above) { Touch(above, 1, 0); });
  }
  ViewChanges changes;
  std::vector<PageKey> in_view;
  in_view.reserve(in_view_.size());
  for (std::vector<PageKey>& level : touched_) {
    for (const PageKey page : level) {
      Wanted& wanted = textures_[page.texture()].wanted[page];
      const Wanted seen = wanted;
      // Coverage wavers from frame to frame, so only a large change counts.
      const Rank rank = MakeRank(seen.height, std::bit_width(seen.coverage) / 2);
      if (seen.seen_rank == 0 || HeightOf(rank) != HeightOf(seen.seen_rank) ||
          std::abs(rank - seen.seen_rank) > 1) {
        wanted.seen_rank = rank;
        Settle(page, wanted, changes);
      }
      in_view.push_back(page);
      if (const std::optional<PageKey> parent = textures_[page.texture()].layout->Parent(page))
        Touch(*parent, seen.height + 1, seen.coverage);
    }
    level.clear();
  }
  for (const PageKey page : in_view_) {
    auto& of_texture = textures_[page.texture()].wanted;
    const auto found = of_texture.find(page);
    if (found == of_texture.end() || found->second.seen == frame_) continue;
    if (frame.overflowed || (frame_ - found->second.seen <= linger && table.Contains(page))) {
      in_view.push_back(page);
    } else {
      found->second.seen_rank = 0;
      Settle(page, found->second, changes);
    }
  }
  in_view_ = std::move(in_view);
  return changes;
}

ViewChanges WantedPages::Request(std::span<const PageKey> pages, uint32_t importance) {
  ViewChanges changes;
  if (importance > 0) changes.wanted.reserve(pages.size());
  for (size_t i = 0; i < pages.size(); ++i) {
    const PageKey page = pages[i];
    if (LayoutOf(page) == nullptr) continue;
    auto& of_texture = textures_[page.texture()].wanted;
    if (i == 0 && pages.back().texture() == page.texture() && pages.size() > of_texture.capacity())
      of_texture.reserve(pages.size());
    of_texture.prefetch(pages[std::min(i + kPrefetchDistance, pages.size() - 1)]);
    Wanted& wanted = of_texture[page];
    wanted.requested_rank = importance == 0 ? 0 : MakeRank(page.mip(), importance);
    Settle(page, wanted, changes);
  }
  return changes;
}

std::vector<PageKey> WantedPages::SetPinned(std::span<const PageKey> pages, bool pinned) {
  std::vector<PageKey> changed;
  ViewChanges none;
  for (const PageKey page : pages) {
    if (LayoutOf(page) == nullptr) continue;
    Wanted& wanted = textures_[page.texture()].wanted[page];
    if (std::exchange(wanted.pinned, pinned) != pinned) changed.push_back(page);
    Settle(page, wanted, none);
  }
  return changed;
}

// May erase `wanted`.
void WantedPages::Settle(PageKey page, Wanted& wanted, ViewChanges& changes) {
  const Rank rank = std::max(wanted.seen_rank, wanted.requested_rank);
  if (std::exchange(wanted.sent_rank, rank) != rank) {
    if (rank == 0) {
      changes.dropped.push_back(page);
    } else {
      changes.wanted.emplace_back(rank, page);
    }
  }
  if (rank == 0 && !wanted.pinned) textures_[page.texture()].wanted.erase(page);
}

void WantedPages::Restate(uint32_t texture, ViewChanges& changes,
                          std::vector<PageKey>& pinned) const {
  for (const auto& [page, wanted] : textures_[texture].wanted) {
    if (wanted.sent_rank != 0) changes.wanted.emplace_back(wanted.sent_rank, page);
    if (wanted.pinned) pinned.push_back(page);
  }
}

}  // namespace tessera
