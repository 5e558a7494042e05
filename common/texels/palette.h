// How the 8-bit formats make colours from endpoints, and which endpoints make a given colour.
#ifndef TESSERA_COMMON_TEXELS_PALETTE_H_
#define TESSERA_COMMON_TEXELS_PALETTE_H_

#include <array>
#include <cstdint>

namespace tessera::codec {

// What the fourth index of a BC1 to BC3 colour block means when its endpoints ascend.
enum class FourthColor : uint8_t { kInterpolated, kBlack, kTransparent };

// Widens to eight bits by repeating the top ones.
constexpr int Widen(int value, int bits) {
  return (value << (8 - bits)) | (value >> (2 * bits - 8));
}

// The point `step` of `steps` from `first` to `second`, to the nearest integer.
constexpr int Between(int first, int second, int step, int steps) {
  const int sum = first * (steps - step) + second * step;
  return (sum + (sum < 0 ? -steps : steps) / 2) / steps;
}

// For each byte, the two endpoints of `bits` bits that come closest to it at `step` of `steps`: the
// first in the low byte, the second in the next. Of equally good pairs it holds the closest
// together, which leaves the least room for GPUs' differences in interpolation.
using PairTable = std::array<uint32_t, 256>;
PairTable MakePairTable(int bits, int step, int steps);

}  // namespace tessera::codec

#endif  // TESSERA_COMMON_TEXELS_PALETTE_H_
