// How much a client cares about a page that it wants.
#ifndef TESSERA_COMMON_FORMAT_RANK_H_
#define TESSERA_COMMON_FORMAT_RANK_H_

#include <algorithm>
#include <cstdint>

namespace tessera {

// Higher is served first and dropped last. The upper five bits are the page's height: how many mips
// it lies above the finest page that the view wants beneath it. Dropping every page below height b
// is thus a mip bias of b. The lower three bits order pages of one height by their worth.
using Rank = uint8_t;

inline constexpr uint32_t kMaxWorth = 7;
inline constexpr uint32_t kMaxHeight = 30;
inline constexpr Rank kLowestRank =
    0;  // Prefetches, and pages that are kept only while there is room.
inline constexpr Rank kGuaranteedRank = 255;  // Tails, pins and exact sets.

constexpr Rank MakeRank(uint32_t height, uint32_t worth) {
  return std::min(height, kMaxHeight) << 3 | std::clamp(worth, 1U, kMaxWorth);
}
constexpr uint32_t HeightOf(Rank rank) { return rank >> 3; }
constexpr uint32_t WorthOf(Rank rank) { return rank & kMaxWorth; }

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_RANK_H_
