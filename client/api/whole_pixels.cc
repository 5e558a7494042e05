#include "client/api/whole_pixels.h"

#include <array>
#include <vector>

namespace tessera {
namespace {

// Whether mip 0 is the pixels themselves, so that the daemon can check it against their hash.
bool IsKeptVerbatim(const Pixels& pixels, const PixelOptions& options) {
  return pixels.type == SampleType::kUint8 && pixels.channels >= 3 && !options.compress &&
         (options.usage == Usage::kColor || options.usage == Usage::kData) &&
         options.alpha != AlphaMode::kOpaque;
}

ContentHash HashRows(const Pixels& pixels) {
  const size_t row_bytes = size_t{pixels.width} * pixels.channels;
  const size_t stride = pixels.row_stride != 0 ? pixels.row_stride : row_bytes;
  std::vector<ContentHash> rows(pixels.height);
  RowHasher hasher;
  for (size_t image = 0; image < pixels.images; ++image) {
    const std::byte* first = static_cast<const std::byte*>(pixels.data);
    for (size_t y = 0; y < rows.size() && (image == 0 || !pixels.repeated); ++y)
      rows[y] = HashBytes({first + (image * rows.size() + y) * stride, row_bytes});
    for (const ContentHash row : rows) hasher.Add(row);
  }
  return hasher.Finish();
}

// The key of one black pixel stands for the options, and for the way in which mips are made.
Result<ContentHash> RecipeOf(const PixelOptions& options) {
  constexpr std::array<uint8_t, 4> kBlack{};
  ASSIGN_OR_RETURN(const PixelTexture texture,
                   PixelTexture::Create({.data = kBlack.data(), .width = 1, .height = 1}, options));
  return texture.Key();
}

}  // namespace

Result<WholePixels> WholePixels::Create(Pixels pixels, const WholeOptions& options) {
  if (options.kind == WholeKind::kCube && pixels.images == 1) {
    pixels.images = 6;
    pixels.repeated = true;
  }
  PixelOptions making = options.pixels;
  making.wrap_u = making.wrap_v = Wrap::kRepeat;  // They are the sampler's business.
  ASSIGN_OR_RETURN(const PixelTexture texture, PixelTexture::Create(pixels, making));
  WholeKey key{{options.kind, texture.format(), texture.width(), texture.height(), texture.images(),
                texture.mips()}};
  RETURN_IF_ERROR(key.plan.Check());
  if (IsKeptVerbatim(pixels, making)) {
    key.channels = pixels.channels;
    key.content = HashRows(pixels);
    ASSIGN_OR_RETURN(key.recipe, RecipeOf(making));
  } else {
    key.content = texture.Key();
  }
  return WholePixels(texture, key);
}

Status WholePixels::Write(std::span<std::byte> texels) const {
  RETURN_IF_ERROR(texture_.WriteLevels(
      [&](uint32_t image, uint32_t mip) { return &texels[key_.plan.OffsetOf(mip, image)]; }));
  // The daemon cannot tell, and other processes would get these texels for what was hashed.
  if (key_.channels == 0 && texture_.Key() != key_.content)
    return DataLossError("the pixels changed while they were being read");
  return OkStatus();
}

}  // namespace tessera
