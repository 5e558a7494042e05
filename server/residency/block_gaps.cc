#include "server/residency/block_gaps.h"

namespace tessera {

void BlockGaps::Insert(BlockPlace place, uint64_t bytes) {
  if (bytes == 0) return;
  by_place_[place] = bytes;
  by_size_.emplace(bytes, place);
}

BlockGaps::ByPlace::iterator BlockGaps::Erase(ByPlace::iterator gap) {
  by_size_.erase({gap->second, gap->first});
  return by_place_.erase(gap);
}

void BlockGaps::Add(BlockPlace place, uint64_t bytes) {
  auto next = by_place_.lower_bound(place);
  if (next != by_place_.end() && next->first == BlockPlace{place.block, place.offset + bytes}) {
    bytes += next->second;
    next = Erase(next);
  }
  if (next != by_place_.begin()) {
    const auto [before, its_bytes] = *--next;
    if (BlockPlace{before.block, before.offset + its_bytes} == place) {
      place = before;
      bytes += its_bytes;
      Erase(next);
    }
  }
  Insert(place, bytes);
}

std::optional<BlockPlace> BlockGaps::Find(uint64_t bytes, uint64_t alignment) const {
  for (const uint64_t least : {bytes, bytes + alignment - 1}) {
    const auto gap = by_size_.lower_bound({least, BlockPlace()});
    if (gap == by_size_.end()) break;
    const auto [its_bytes, start] = *gap;
    const uint64_t skipped = (alignment - start.offset % alignment) % alignment;
    if (skipped + bytes <= its_bytes) return BlockPlace{start.block, start.offset + skipped};
  }
  return std::nullopt;
}

void BlockGaps::Take(BlockPlace place, uint64_t bytes) {
  const auto gap = std::prev(by_place_.upper_bound(place));
  const auto [start, its_bytes] = *gap;
  Erase(gap);
  Insert(start, place.offset - start.offset);
  Insert({place.block, place.offset + bytes}, start.offset + its_bytes - place.offset - bytes);
}

void BlockGaps::Forget(BlockId block) {
  auto gap = by_place_.lower_bound({block, 0});
  while (gap != by_place_.end() && gap->first.block == block) gap = Erase(gap);
}

}  // namespace tessera
