#include "tools/view/source_file.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <glm/gtc/color_space.hpp>
#include <glm/gtc/packing.hpp>
#include <glm/packing.hpp>

#include "common/format/format.h"
#include "common/texels/codec.h"

namespace tessera::view {
namespace {

constexpr size_t kMostDecodedBytes = size_t{512} << 20;
constexpr float kUdimColumns = 10;

size_t TexelBytes(TexelType type) { return type == TexelType::kHalf ? 8 : 4; }

// One decoded layer of a page.
struct Texels {
  glm::vec4 At(uint32_t x, uint32_t y) const {
    static const std::array<float, 256> linear = [] {
      std::array<float, 256> table{};
      for (int i = 0; i < 256; ++i) table[i] = glm::convertSRGBToLinear(glm::vec3(i / 255.0F)).x;
      return table;
    }();
    const std::byte* texel =
        &bytes[(std::min(y, edge - 1) * edge + std::min(x, edge - 1)) * TexelBytes(type)];
    uint32_t word = 0;
    std::memcpy(&word, texel, sizeof word);
    if (srgb)
      return {linear[word & 255], linear[word >> 8 & 255], linear[word >> 16 & 255],
              (word >> 24) / 255.0F};
    if (type == TexelType::kUnorm8) return glm::unpackUnorm4x8(word);
    if (type == TexelType::kSnorm8) return glm::unpackSnorm4x8(word);
    uint64_t halves = 0;
    std::memcpy(&halves, texel, sizeof halves);
    return glm::unpackHalf4x16(halves);
  }

  glm::vec4 Bilinear(glm::vec2 at) const {
    at = glm::clamp(at - 0.5F, 0.0F, edge - 1.0F);
    const glm::uvec2 corner(at);
    const glm::vec2 weight = at - glm::vec2(corner);
    const auto row = [&](uint32_t y) {
      return glm::mix(At(corner.x, y), At(corner.x + 1, y), weight.x);
    };
    return glm::mix(row(corner.y), row(corner.y + 1), weight.y);
  }

  const std::vector<std::byte>& bytes;
  uint32_t edge;
  TexelType type;
  bool srgb;
};

float Wrapped(float u, Wrap wrap) {
  if (wrap == Wrap::kClamp) return u;
  if (wrap == Wrap::kRepeat) return u - std::floor(u);
  return std::abs(u - 2 * std::round(u / 2));
}

// How far decoding and filtering may stray from `value`. Vendors interpolate the colours of BC1 to
// BC3 differently, and an error in sRGB bytes grows with the slope of the curve.
glm::vec4 Slack(Format format, glm::vec4 value) {
  if (TexelTypeOf(format) == TexelType::kHalf) return 0.001F + 0.005F * glm::abs(value);
  if (TexelTypeOf(format) == TexelType::kSnorm8) return glm::vec4(3.0F / 127);
  glm::vec4 slack((format >= Format::kBc1 && format <= Format::kBc3Srgb ? 8.0F : 3.0F) / 255);
  if (InfoOf(format).srgb) slack *= glm::vec4(0.15F + 2.2F * glm::sqrt(glm::vec3(value)), 1);
  return slack;
}

}  // namespace

std::optional<SourceFile::Place> SourceFile::Locate(glm::vec2 uv) const {
  const std::vector<PageFileTile>& tiles = file_.header().tiles();
  uint32_t tile = 0;
  if (tiles[0].udim != 0) {
    const glm::vec2 corner = glm::floor(uv);
    const float udim = kFirstUdim + corner.x + kUdimColumns * std::abs(corner.y);
    tile = std::ranges::find(tiles, udim, &PageFileTile::udim) - tiles.begin();
    if (corner.x < 0 || corner.x >= kUdimColumns || tile == tiles.size()) return std::nullopt;
    uv -= corner;
  }
  return Place{tile, {Wrapped(uv.x, desc(tile).wrap_u), Wrapped(uv.y, desc(tile).wrap_v)}};
}

SourceFile::Bounds SourceFile::Fallback(uint32_t layer) const {
  const std::array<float, 4>& stored = desc(0).layers[layer].fallback;
  const glm::vec4 value(stored[0], stored[1], stored[2], stored[3]);
  return {value - Slack(Format::kRgba16f, value), value + Slack(Format::kRgba16f, value)};
}

SourceFile::Bounds SourceFile::Sample(const Place& place, uint32_t layer, uint32_t mip,
                                      Weights weights) {
  const TextureDesc& texture = desc(place.tile);
  if (mip >= texture.mips) return Fallback(layer);
  const Format format = texture.layers[layer].format;
  const TextureLayout::Level& level = file_.header().tiles()[place.tile].layout.level(mip);
  const glm::vec2 size(level.width, level.height);
  const glm::vec2 texel = place.uv * size;
  const glm::uvec2 page =
      glm::uvec2(glm::clamp(texel, glm::vec2(0), size - 1.0F)) / texture.page_size;
  const glm::vec2 at =
      texel - glm::vec2(page * texture.page_size) + static_cast<float>(texture.border);
  const Texels texels{Decoded(place.tile, PageKey(0, mip, page.x, page.y), layer), level.edge,
                      TexelTypeOf(format), InfoOf(format).srgb};

  const glm::vec4 value = texels.Bilinear(at);
  Bounds bounds{value, value};
  if (weights == Weights::kRounded) {
    // In a vast texture, a float's last bit is itself a part of a texel.
    const glm::vec2 reach = 1.0F / 128 + size * 0x1p-23F;
    for (const glm::vec2 sign : {glm::vec2(-1, -1), {1, -1}, {-1, 1}, {1, 1}}) {
      const glm::vec4 beside = texels.Bilinear(at + sign * reach);
      bounds = {glm::min(bounds.low, beside), glm::max(bounds.high, beside)};
    }
  }
  const glm::vec4 slack = Slack(format, bounds.high);
  return {bounds.low - slack, bounds.high + slack};
}

const std::vector<std::byte>& SourceFile::Decoded(uint32_t tile, PageKey page, uint32_t layer) {
  if (decoded_bytes_ > kMostDecodedBytes) {
    pages_.clear();
    decoded_bytes_ = 0;
  }
  std::vector<std::byte>& texels = pages_[{tile, page, layer}];
  if (!texels.empty()) return texels;
  const SlotShape shape = file_.header().tiles()[tile].layout.ShapeOf(page.mip(), layer);
  std::vector<std::byte> blocks(shape.bytes());
  status_.Update(file_.ReadPage(tile, page, layer, blocks));
  const size_t pitch = shape.edge * TexelBytes(TexelTypeOf(shape.format));
  texels.resize(pitch * shape.edge);
  Decode(shape.format, blocks.data(), ImageBytes(shape.format, shape.edge, 1), shape.edge,
         shape.edge, texels.data(), pitch);
  decoded_bytes_ += texels.size();
  return texels;
}

}  // namespace tessera::view
