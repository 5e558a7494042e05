#ifndef TESSERA_SERVER_RESIDENCY_PAGE_DIRECTORY_H_
#define TESSERA_SERVER_RESIDENCY_PAGE_DIRECTORY_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/page_key.h"
#include "server/residency/arena.h"

namespace tessera {

// Leads from some pages of one texture to their records in an arena.
//
// Pages come and go with their neighbours, so it hashes tiles of 4 x 4 of them. With a million
// pages, a hash table of single ones would miss the processor's caches at every look-up.
class PageDirectory {
 public:
  uint32_t size() const { return size_; }

  // kNone if the page has no record.
  uint32_t Find(PageKey page) const {
    const Tile* tile = TileOf(page);
    return tile == nullptr ? kNone : tile->records[PlaceOf(page)];
  }

  // `add` makes the record of a page that has none.
  template <typename Add>
  uint32_t FindOrAdd(PageKey page, Add add) {
    Tile* tile = TileOf(page);
    if (tile == nullptr)
      tile = last_tile_ = (tiles_[last_corner_] = std::make_unique<Tile>()).get();
    uint32_t& record = tile->records[PlaceOf(page)];
    if (record == kNone) {
      record = add();
      ++tile->count;
      ++size_;
    }
    return record;
  }

  // The page must have a record.
  void Erase(PageKey page) {
    Tile& tile = *TileOf(page);
    tile.records[PlaceOf(page)] = kNone;
    --size_;
    if (--tile.count > 0) return;
    tiles_.erase(last_corner_);
    last_tile_ = nullptr;
  }

  // Sorted, because a hash table's order differs from run to run.
  std::vector<uint32_t> Records() const {
    std::vector<uint32_t> records;
    records.reserve(size_);
    for (const auto& [corner, tile] : tiles_)
      std::ranges::remove_copy(tile->records, std::back_inserter(records), kNone);
    std::ranges::sort(records);
    return records;
  }

 private:
  static constexpr uint32_t kEdge = 4;
  struct Tile {
    Tile() { records.fill(kNone); }
    uint32_t count = 0;
    std::array<uint32_t, kEdge * kEdge> records;
  };

  static PageKey CornerOf(PageKey page) {
    return {0, page.mip(), page.x() / kEdge * kEdge, page.y() / kEdge * kEdge};
  }
  static uint32_t PlaceOf(PageKey page) { return page.y() % kEdge * kEdge + page.x() % kEdge; }

  // The next page is most often in the same tile.
  Tile* TileOf(PageKey page) const {
    if (last_tile_ == nullptr || last_corner_ != CornerOf(page)) {
      const auto found = tiles_.find(last_corner_ = CornerOf(page));
      last_tile_ = found == tiles_.end() ? nullptr : found->second.get();
    }
    return last_tile_;
  }

  absl::flat_hash_map<PageKey, std::unique_ptr<Tile>> tiles_;
  mutable PageKey last_corner_;
  mutable Tile* last_tile_ = nullptr;
  uint32_t size_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_PAGE_DIRECTORY_H_
