#include "common/texels/palette.h"

#include <algorithm>
#include <cstdlib>

namespace tessera::codec {

PairTable MakePairTable(int bits, int step, int steps) {
  constexpr int kReach = 8;  // No byte is further than this from an endpoint.
  PairTable table{};
  std::array<int, 256> least;
  least.fill(1 << 20);
  for (int first = 0; first < 1 << bits; ++first) {
    for (int second = 0; second < 1 << bits; ++second) {
      const int gap = std::abs(first - second);
      const int made = Between(Widen(first, bits), Widen(second, bits), step, steps);
      for (int value = std::max(made - kReach, 0); value <= std::min(made + kReach, 255); ++value) {
        const int cost = 256 * std::abs(value - made) + gap;
        if (cost >= least[value]) continue;
        least[value] = cost;
        table[value] = first | (second << 8);
      }
    }
  }
  return table;
}

}  // namespace tessera::codec
