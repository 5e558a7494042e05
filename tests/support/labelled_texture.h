// RGBA8 textures whose every texel tells which texture, mip and place it belongs to, so that a test
// can judge a sample with no help from the daemon.
#ifndef TESSERA_TESTS_SUPPORT_LABELLED_TEXTURE_H_
#define TESSERA_TESTS_SUPPORT_LABELLED_TEXTURE_H_

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "common/base/status.h"
#include "common/format/texture_layout.h"
#include "tessera/tessera.h"

namespace tessera::test {

using Rgba = std::array<uint8_t, 4>;

struct LabelledTexture {
  // Page size 32 and border 4 unless changed: 6,400 bytes a slot.
  LabelledTexture(uint32_t width, uint32_t height, uint32_t texture_seed = 1, uint32_t layers = 1);

  TextureLayout layout() const { return *TextureLayout::Create(desc); }
  // Texels are the same within each 8 x 8 square, so that a sample near a square's middle is exact.
  Rgba Texel(uint32_t layer, uint32_t mip, uint32_t x, uint32_t y) const;
  void FillPage(PageKey page, uint32_t layer, std::span<std::byte> into) const;

  Status Write(const std::string& path) const;
  PageProducer Producer() const;

  // The mip from which `color` was sampled bilinearly at (u, v); mips() for the fallback; nothing
  // for a wrong texel.
  std::optional<uint32_t> MipOf(const std::array<float, 4>& color, uint32_t layer, float u,
                                float v) const;

  TextureDesc desc;
  uint32_t seed;
  // Replaces `seed` for the texels where it gives a value.
  std::function<std::optional<uint32_t>(uint32_t mip, uint32_t x, uint32_t y)> seed_at;
};

}  // namespace tessera::test

#endif  // TESSERA_TESTS_SUPPORT_LABELLED_TEXTURE_H_
