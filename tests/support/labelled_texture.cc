#include "tests/support/labelled_texture.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "common/base/status.h"
#include "common/format/page_file_writer.h"

namespace tessera::test {

LabelledTexture::LabelledTexture(uint32_t width, uint32_t height, uint32_t texture_seed,
                                 uint32_t layers)
    : desc{.width = width,
           .height = height,
           .page_size = 32,
           .layers = std::vector<Layer>(layers, {Format::kRgba8, Usage::kData, {1, 0, 1, 0}})},
      seed(texture_seed) {}

Rgba LabelledTexture::Texel(uint32_t layer, uint32_t mip, uint32_t x, uint32_t y) const {
  uint64_t mixed = seed_at ? seed_at(mip, x, y).value_or(seed) : seed;
  for (const uint32_t part : {layer, mip, x / 8, y / 8}) {
    mixed = (mixed + part + 1) * 0x9e3779b97f4a7c15;
    mixed ^= mixed >> 29;
  }
  return std::bit_cast<Rgba>(static_cast<uint32_t>(mixed >> 16));
}

void LabelledTexture::FillPage(PageKey page, uint32_t layer, std::span<std::byte> into) const {
  const TextureLayout::Level level = layout().level(page.mip());
  for (uint32_t j = 0; j < level.edge; ++j) {
    const uint32_t y = WrapCoordinate(int64_t{page.y()} * desc.page_size + j - desc.border,
                                      level.height, desc.wrap_v);
    for (uint32_t i = 0; i < level.edge; ++i) {
      const uint32_t x = WrapCoordinate(int64_t{page.x()} * desc.page_size + i - desc.border,
                                        level.width, desc.wrap_u);
      std::memcpy(&into[(j * level.edge + i) * sizeof(Rgba)], Texel(layer, page.mip(), x, y).data(),
                  sizeof(Rgba));
    }
  }
}

Status LabelledTexture::Write(const std::string& path) const {
  const TextureLayout pages = layout();
  ASSIGN_OR_RETURN(PageFileHeader header, PageFileHeader::Create({{0, pages}}));
  ASSIGN_OR_RETURN(PageFileWriter writer, PageFileWriter::Create(path, std::move(header)));
  for (uint32_t number = 0; number < pages.page_count(); ++number) {
    const PageKey page = pages.PageAt(number);
    for (uint32_t layer = 0; layer < pages.layer_count(); ++layer) {
      std::vector<std::byte> texels(pages.ShapeOf(page.mip(), layer).bytes());
      FillPage(page, layer, texels);
      RETURN_IF_ERROR(writer.Add(0, page, layer, PackPage(texels, Compression::kNone)));
    }
  }
  return writer.Finish();
}

PageProducer LabelledTexture::Producer() const {
  return [texture = *this](const PageToFill& fill) {
    for (uint32_t layer = 0; layer < fill.layers.size(); ++layer)
      texture.FillPage({0, fill.page.mip, fill.page.x, fill.page.y}, layer, fill.layers[layer]);
    return true;
  };
}

std::optional<uint32_t> LabelledTexture::MipOf(const std::array<float, 4>& color, uint32_t layer,
                                               float u, float v) const {
  // Filter weights have eight bits.
  constexpr double kTolerance = 3;
  const TextureLayout pages = layout();
  for (uint32_t mip = 0; mip < pages.mips(); ++mip) {
    const TextureLayout::Level& level = pages.level(mip);
    const double x = double{u} * level.width - 0.5;
    const double y = double{v} * level.height - 0.5;
    std::array<double, 4> expected{};
    for (int corner = 0; corner < 4; ++corner) {
      const double at_x = std::floor(x) + (corner & 1);
      const double at_y = std::floor(y) + (corner >> 1);
      const Rgba texel =
          Texel(layer, mip, WrapCoordinate(static_cast<int64_t>(at_x), level.width, desc.wrap_u),
                WrapCoordinate(static_cast<int64_t>(at_y), level.height, desc.wrap_v));
      for (int channel = 0; channel < 4; ++channel)
        expected[channel] += texel[channel] * (1 - std::abs(x - at_x)) * (1 - std::abs(y - at_y));
    }
    if (std::ranges::equal(color, expected, [](float got, double wanted) {
          return std::abs(got * 255 - wanted) <= kTolerance;
        }))
      return mip;
  }
  return color == desc.layers[layer].fallback ? std::optional(pages.mips()) : std::nullopt;
}

}  // namespace tessera::test
