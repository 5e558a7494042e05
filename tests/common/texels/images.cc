#include "tests/common/texels/images.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>

#include "common/format/format.h"

namespace tessera::test {
namespace {

size_t ValueBytes(Format format) { return TexelTypeOf(format) == TexelType::kHalf ? 2 : 1; }

size_t OffsetOf(Format format, size_t texel, size_t channel) {
  return (4 * texel + channel) * ValueBytes(format);
}

}  // namespace

std::vector<Format> BlockFormats() {
  std::vector<Format> formats;
  for (const FormatInfo& info : AllFormats()) {
    if (info.block_edge == 4 && !info.srgb) formats.push_back(info.format);
  }
  return formats;
}

Strip VariedStrip(Format format, size_t blocks) {
  const TexelType type = TexelTypeOf(format);
  const int top = type == TexelType::kHalf ? kLargestHalf : type == TexelType::kSnorm8 ? 127 : 255;
  const int bottom = type == TexelType::kSnorm8 || format == Format::kBc6hSigned ? -top : 0;
  std::mt19937 random(blocks);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const auto within = [&](int reach) { return below(2 * reach + 1) - reach; };
  Strip strip;
  while (strip.size() < 16 * blocks) {
    // Up to three regions, each a gradient of its own around a colour near the block's.
    const int contrast = (top - bottom) >> below(type == TexelType::kHalf ? 13 : 8);
    const int slope = contrast >> (3 + below(3));
    const int noise = contrast >> (4 + below(6));
    std::array<Texel, 3> bases;
    std::array<Texel, 3> slopes;
    for (int c = 0; c < 4; ++c) {
      const int middle = bottom + below(top - bottom + 1);
      const int reach = contrast >> below(3);
      for (Texel& base : bases) base[c] = middle + within(reach);
      for (Texel& each : slopes) each[c] = within(slope);
    }
    const int regions = 1 + below(3);
    const std::array<int, 2> edge = {within(2), within(2)};
    const int alpha_kind = below(4);
    for (int i = 0; i < 16; ++i) {
      const int across = edge[0] * (2 * (i % 4) - 3) + edge[1] * (2 * (i / 4) - 3);
      const int region = across < -1 ? 0 : std::min(across < 2 ? 1 : 2, regions - 1);
      Texel& texel = strip.emplace_back();
      for (int c = 0; c < 4; ++c) {
        const int along = c == 2 && alpha_kind == 0 ? i / 4 : i % 4;
        texel[c] =
            std::clamp(bases[region][c] + slopes[region][c] * along + within(noise), bottom, top);
      }
      if (alpha_kind < 2) texel[3] = top;
      if (alpha_kind == 2) texel[3] = std::clamp(top / 2 + across * 40, 0, top);
    }
  }
  return strip;
}

Bytes RandomBytes(size_t count) {
  std::mt19937 random(count);
  Bytes bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

Bytes EncodeStrip(Format format, Quality quality, const Strip& strip) {
  Bytes texels(OffsetOf(format, strip.size(), 0));
  for (size_t i = 0; i < strip.size(); ++i) {
    for (size_t c = 0; c < 4; ++c) {
      const int value = strip[i][c];
      const int stored =
          TexelTypeOf(format) == TexelType::kHalf && value < 0 ? 0x8000 - value : value;
      std::memcpy(&texels[OffsetOf(format, i, c)], &stored, ValueBytes(format));
    }
  }
  const size_t block_bytes = InfoOf(format).block_bytes;
  Bytes blocks(strip.size() / 16 * block_bytes);
  Encode(format, quality, texels.data(), OffsetOf(format, 4, 0), 4, strip.size() / 4, blocks.data(),
         block_bytes);
  return blocks;
}

Strip DecodeStrip(Format format, const Bytes& blocks) {
  const size_t block_bytes = InfoOf(format).block_bytes;
  Strip strip(blocks.size() / block_bytes * 16);
  Bytes texels(OffsetOf(format, strip.size(), 0));
  Decode(format, blocks.data(), block_bytes, 4, strip.size() / 4, texels.data(),
         OffsetOf(format, 4, 0));
  for (size_t i = 0; i < strip.size(); ++i) {
    for (size_t c = 0; c < 4; ++c) {
      int& value = strip[i][c];
      std::memcpy(&value, &texels[OffsetOf(format, i, c)], ValueBytes(format));
      if (TexelTypeOf(format) == TexelType::kSnorm8 && value > 127) value -= 256;
      if (value >= 0x8000) value = 0x8000 - value;
    }
  }
  return strip;
}

}  // namespace tessera::test
