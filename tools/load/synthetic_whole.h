#ifndef TESSERA_TOOLS_LOAD_SYNTHETIC_WHOLE_H_
#define TESSERA_TOOLS_LOAD_SYNTHETIC_WHOLE_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tessera/whole.h"

namespace tessera {

// The pixels of a whole texture that can be judged at every mip. Red and green are noise, and blue
// and alpha tell the texture and the image.
class SyntheticWhole {
 public:
  SyntheticWhole(uint32_t seed, uint32_t width, uint32_t height, WholeKind kind = WholeKind::k2d);

  Pixels pixels() const {
    return {.data = texels_.data(), .width = width_, .height = height_, .images = images_};
  }
  WholeOptions options() const { return {.kind = kind_, .pixels = {.usage = Usage::kData}}; }

  // `colors` are all that a shader has read of that mip.
  bool Matches(uint32_t mip, std::span<const std::array<float, 4>> colors) const;

 private:
  WholeKind kind_;
  uint32_t width_;
  uint32_t height_;
  uint32_t images_;
  std::vector<std::array<uint8_t, 4>> texels_;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_LOAD_SYNTHETIC_WHOLE_H_
