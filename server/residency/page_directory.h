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
    const auto tile = tiles_.find(CornerOf(page));
    return tile == tiles_.end() ? kNone : tile->second->records[PlaceOf(page)];
  }

  // `add` makes the record of a page that has none.
  template <typename Add>
  uint32_t FindOrAdd(PageKey page, Add add) {
    std::unique_ptr<Tile>& tile = tiles_[CornerOf(page)];
    if (!tile) tile = std::make_unique<Tile>();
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
    const auto tile = tiles_.find(CornerOf(page));
    tile->second->records[PlaceOf(page)] = kNone;
    --size_;
    if (--tile->second->count == 0) tiles_.erase(tile);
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

  absl::flat_hash_map<PageKey, std::unique_ptr<Tile>> tiles_;
  uint32_t size_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_PAGE_DIRECTORY_H_
