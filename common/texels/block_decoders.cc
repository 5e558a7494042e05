#include "common/texels/block_decoders.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "common/texels/bc6h_modes.h"
#include "common/texels/bc7_modes.h"
#include "common/texels/bptc.h"
#include "common/texels/palette.h"

namespace tessera::codec {
namespace {

static_assert(std::endian::native == std::endian::little);

// Hands out a block's bits from the lowest.
class BitReader {
 public:
  BitReader(const std::byte* block, size_t bytes) { std::memcpy(&bits_, block, bytes); }

  int Take(int count) {
    const int value = static_cast<int>(bits_ & ((1U << count) - 1));
    bits_ >>= count;
    return value;
  }

 private:
  __uint128_t bits_ = 0;
};

int SignExtend(int value, int bits) { return (value << (32 - bits)) >> (32 - bits); }

ByteTexels DecodeColors(const std::byte* block, FourthColor fourth) {
  BitReader reader(block, 8);
  std::array<std::array<uint8_t, 4>, 4> palette{};
  const std::array<int, 2> ends = {reader.Take(16), reader.Take(16)};
  for (int e = 0; e < 2; ++e) {
    palette[e][0] = Widen(ends[e] >> 11, 5);
    palette[e][1] = Widen((ends[e] >> 5) & 63, 6);
    palette[e][2] = Widen(ends[e] & 31, 5);
    palette[e][3] = 255;
  }
  const int steps = ends[0] > ends[1] || fourth == FourthColor::kInterpolated ? 3 : 2;
  for (int step = 1; step < steps; ++step) {
    for (int c = 0; c < 4; ++c) {
      palette[1 + step][c] = Between(palette[0][c], palette[1][c], step, steps);
    }
  }
  if (fourth == FourthColor::kBlack) palette[3][3] = 255;
  ByteTexels texels;
  for (auto& texel : texels) texel = palette[reader.Take(2)];
  return texels;
}

void DecodeChannel(const std::byte* block, bool is_signed, int channel, ByteTexels& texels) {
  BitReader reader(block, 8);
  const int lowest = is_signed ? -127 : 0;
  std::array<int, 8> palette = {reader.Take(8), reader.Take(8),       0, 0, 0, 0,
                                lowest,         is_signed ? 127 : 255};
  if (is_signed) {
    for (int e = 0; e < 2; ++e) palette[e] = SignExtend(palette[e], 8);
  }
  const int steps = palette[0] > palette[1] ? 7 : 5;
  for (int e = 0; e < 2; ++e) palette[e] = std::max(palette[e], lowest);
  for (int step = 1; step < steps; ++step) {
    palette[1 + step] = Between(palette[0], palette[1], step, steps);
  }
  for (auto& texel : texels) texel[channel] = palette[reader.Take(3)];
}

std::array<int, 16> ReadWeights(BitReader& reader, int index_bits, int subsets, int partition) {
  static constexpr auto kWeights = [] {
    std::array<std::array<uint8_t, 16>, 5> weights{};
    for (int bits = 2; bits <= 4; ++bits) {
      for (int index = 0; index < 1 << bits; ++index) weights[bits][index] = WeightOf(bits, index);
    }
    return weights;
  }();
  std::array<int, 16> weights;
  for (int i = 0; i < 16; ++i) {
    const int bits = index_bits - (IsAnchor(subsets, partition, i) ? 1 : 0);
    weights[i] = kWeights[index_bits][reader.Take(bits)];
  }
  return weights;
}

// Widens a BC6H endpoint to the 16 bits in which it is interpolated.
int WidenHdr(int value, int bits, bool is_signed) {
  if (bits == 16 || value == 0) return value;
  if (value < 0) return -WidenHdr(-value, bits, is_signed);
  const int sign_bits = is_signed ? 1 : 0;
  if (value >= (1 << (bits - sign_bits)) - 1) return 0xFFFF >> sign_bits;
  return (2 * value + 1) << (15 - bits);
}

uint16_t HalfFromInterpolated(int value, bool is_signed) {
  if (!is_signed) return (value * 31) >> 6;
  return value < 0 ? 0x8000 | ((-value * 31) >> 5) : (value * 31) >> 5;
}

}  // namespace

ByteTexels DecodeBc1(const std::byte* block, bool has_alpha) {
  return DecodeColors(block, has_alpha ? FourthColor::kTransparent : FourthColor::kBlack);
}

ByteTexels DecodeBc2(const std::byte* block) {
  ByteTexels texels = DecodeColors(block + 8, FourthColor::kInterpolated);
  BitReader reader(block, 8);
  for (auto& texel : texels) texel[3] = Widen(reader.Take(4), 4);
  return texels;
}

ByteTexels DecodeBc3(const std::byte* block) {
  ByteTexels texels = DecodeColors(block + 8, FourthColor::kInterpolated);
  DecodeChannel(block, false, 3, texels);
  return texels;
}

ByteTexels DecodeBc4(const std::byte* block, bool is_signed) {
  ByteTexels texels;
  texels.fill({0, 0, 0, static_cast<uint8_t>(is_signed ? 127 : 255)});
  DecodeChannel(block, is_signed, 0, texels);
  return texels;
}

ByteTexels DecodeBc5(const std::byte* block, bool is_signed) {
  ByteTexels texels = DecodeBc4(block, is_signed);
  DecodeChannel(block + 8, is_signed, 1, texels);
  return texels;
}

HalfTexels DecodeBc6h(const std::byte* block, bool is_signed) {
  constexpr uint16_t kHalfOne = 0x3C00;
  HalfTexels texels;
  texels.fill({0, 0, 0, kHalfOne});
  BitReader reader(block, 16);
  int code = reader.Take(2);
  if (code >= 2) code |= reader.Take(3) << 2;
  const auto* mode = std::ranges::find(kBc6hModes, code, &Bc6hMode::code);
  if (mode == kBc6hModes.end()) return texels;  // The reserved modes are black.

  int ends[4][3] = {};
  for (const Bc6hLayout::Run& run : mode->layout.runs()) {
    ends[run.endpoint][run.channel] |= reader.Take(run.bits) << run.first_bit;
  }
  const int bits = mode->endpoint_bits;
  for (int e = 2 * mode->subsets - 1; e >= 0; --e) {  // The first last: the others refer to it.
    for (int c = 0; c < 3; ++c) {
      int value = ends[e][c];
      if (e > 0 && mode->has_deltas()) {
        value = (ends[0][c] + SignExtend(value, mode->delta_bits[c])) & ((1 << bits) - 1);
      }
      ends[e][c] = WidenHdr(is_signed ? SignExtend(value, bits) : value, bits, is_signed);
    }
  }
  const int partition = reader.Take(mode->subsets == 2 ? 5 : 0);
  const auto weights = ReadWeights(reader, mode->index_bits(), mode->subsets, partition);
  for (int i = 0; i < 16; ++i) {
    const int e = 2 * SubsetOf(mode->subsets, partition, i);
    for (int c = 0; c < 3; ++c) {
      texels[i][c] =
          HalfFromInterpolated(Interpolate(ends[e][c], ends[e + 1][c], weights[i]), is_signed);
    }
  }
  return texels;
}

ByteTexels DecodeBc7(const std::byte* block) {
  ByteTexels texels{};
  const int number = std::countr_zero(static_cast<uint8_t>(block[0]));
  if (number == 8) return texels;  // The reserved mode is transparent black.
  const Bc7Mode& mode = kBc7Modes[number];
  BitReader reader(block, 16);
  reader.Take(number + 1);
  const int partition = reader.Take(mode.partition_bits);
  const int rotation = reader.Take(mode.rotation_bits);
  const int selector = reader.Take(mode.selector_bits);

  const int count = 2 * mode.subsets;
  const std::array<int, 4> bits = {mode.color_bits, mode.color_bits, mode.color_bits,
                                   mode.alpha_bits};
  int ends[6][4] = {};
  for (int c = 0; c < 4; ++c) {
    for (int e = 0; e < count; ++e) ends[e][c] = reader.Take(bits[c]);
  }
  const int parity_bits = mode.parity == Parity::kNone ? 0 : 1;
  for (int e = 0, parity = 0; e < count; ++e) {
    if (e % 2 == 0 || mode.parity == Parity::kEachEndpoint) parity = reader.Take(parity_bits);
    for (int c = 0; c < 4; ++c) {
      ends[e][c] =
          bits[c] == 0 ? 255 : Widen((ends[e][c] << parity_bits) | parity, bits[c] + parity_bits);
    }
  }

  auto color_weights = ReadWeights(reader, mode.index_bits, mode.subsets, partition);
  auto alpha_weights = mode.second_index_bits == 0
                           ? color_weights
                           : ReadWeights(reader, mode.second_index_bits, 1, 0);
  if (selector == 1) std::swap(color_weights, alpha_weights);
  for (int i = 0; i < 16; ++i) {
    const int e = 2 * SubsetOf(mode.subsets, partition, i);
    for (int c = 0; c < 4; ++c) {
      texels[i][c] =
          Interpolate(ends[e][c], ends[e + 1][c], c < 3 ? color_weights[i] : alpha_weights[i]);
    }
    if (rotation != 0) std::swap(texels[i][rotation - 1], texels[i][3]);
  }
  return texels;
}

}  // namespace tessera::codec
