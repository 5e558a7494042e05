#include "common/texels/pages/edge_block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cstring>
#include <vector>

#include "common/format/format.h"
#include "common/texels/codec.h"
#include "common/texels/pixel.h"

namespace tessera::texels {
namespace {

constexpr size_t kTexels = 16;
constexpr size_t kMaxIndexBits = 6;  // Of one texel, in any format.

using Block = std::array<std::byte, 16>;
using Texels = std::array<Pixel, kTexels>;
using TexelSet = std::bitset<kTexels>;

Texels Decoded(Format format, const Block& block) {
  std::array<std::byte, kTexels * 8> bytes;
  const TexelType type = TexelTypeOf(format);
  Decode(format, block.data(), block.size(), 4, 4, bytes.data(), 4 * TexelBytes(type));
  Texels texels;
  TexelsToPixels(type, bytes.data(), texels);
  return texels;
}

float Distance(Pixel a, Pixel b) { return LengthSquared(a - b) + (a[3] - b[3]) * (a[3] - b[3]); }

float Distance(const Texels& a, const Texels& b) {
  float sum = 0;
  for (size_t i = 0; i < kTexels; ++i) sum += Distance(a[i], b[i]);
  return sum;
}

TexelSet Differences(const Texels& a, const Texels& b) {
  TexelSet set;
  for (size_t i = 0; i < kTexels; ++i) set[i] = Distance(a[i], b[i]) != 0;
  return set;
}

// Flips those of `bits` that are set in `choice`.
void Flip(const std::vector<uint8_t>& bits, uint32_t choice, Block& block) {
  for (size_t i = 0; i < bits.size(); ++i)
    block[bits[i] / 8] ^= static_cast<std::byte>((choice >> i & 1) << bits[i] % 8);
}

// A texel's index is found by trial, as the last bits that change it alone: indices follow their
// endpoints. That serves every format and mode without knowing any.
Block WithNearestIndices(Format format, Block block, TexelSet real, const Texels& wanted) {
  const Texels before = Decoded(format, block);
  std::array<std::vector<uint8_t>, kTexels> index_bits;
  for (int bit = InfoOf(format).block_bytes * 8 - 1; bit >= 0; --bit) {
    Block trial = block;
    trial[bit / 8] ^= static_cast<std::byte>(1 << bit % 8);
    const TexelSet changed = Differences(before, Decoded(format, trial));
    if (changed.count() != 1 || (changed & real).any()) continue;
    std::vector<uint8_t>& bits = index_bits[std::countr_zero(changed.to_ulong())];
    if (bits.size() < kMaxIndexBits) bits.push_back(bit);
  }
  for (size_t i = 0; i < kTexels; ++i) {
    const Block start = block;
    const Texels at_start = Decoded(format, start);
    float least = Distance(at_start[i], wanted[i]);
    for (uint32_t choice = 1; choice < 1U << index_bits[i].size() && least > 0; ++choice) {
      Block trial = start;
      Flip(index_bits[i], choice, trial);
      const Texels texels = Decoded(format, trial);
      const float distance = Distance(texels[i], wanted[i]);
      if (distance < least && Differences(at_start, texels).reset(i).none()) {
        least = distance;
        block = trial;
      }
    }
  }
  return block;
}

}  // namespace

void RepadEdgeBlock(Format format, uint32_t width, uint32_t height, const std::byte* wanted,
                    size_t wanted_pitch, std::byte* block) {
  const size_t block_bytes = InfoOf(format).block_bytes;
  Texels goal;
  for (size_t y = 0; y < 4; ++y) {
    TexelsToPixels(TexelTypeOf(format), wanted + y * wanted_pitch, {&goal[4 * y], 4});
  }
  for (Pixel& texel : goal) {
    for (uint32_t c = ChannelCount(format); c < 3; ++c) texel[c] = 0;
  }
  TexelSet real;
  Texels clamped;
  for (uint32_t i = 0; i < kTexels; ++i) {
    real[i] = i % 4 < width && i / 4 < height;
    clamped[i] = goal[std::min(i / 4, height - 1) * 4 + std::min(i % 4, width - 1)];
  }

  Block kept{};
  std::memcpy(kept.data(), block, block_bytes);
  kept = WithNearestIndices(format, kept, real, goal);
  Block fresh{};
  Encode(format, Quality::kHigh, wanted, wanted_pitch, 4, 4, fresh.data(), block_bytes);

  const Texels fresh_texels = Decoded(format, fresh);
  const float kept_error = Distance(Decoded(format, kept), goal);
  const float fresh_error = Distance(fresh_texels, goal);
  const bool fresh_is_exact = (Differences(fresh_texels, goal) & real).none();
  const bool use_fresh = fresh_is_exact ? fresh_error < kept_error
                                        : kept_error > Distance(clamped, goal) + 4 * fresh_error;
  std::memcpy(block, (use_fresh ? fresh : kept).data(), block_bytes);
}

}  // namespace tessera::texels
