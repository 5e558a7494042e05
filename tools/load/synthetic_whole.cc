#include "tools/load/synthetic_whole.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "common/base/ids.h"

namespace tessera {

SyntheticWhole::SyntheticWhole(uint32_t seed, uint32_t width, uint32_t height, WholeKind kind)
    : kind_(kind), width_(width), height_(height), images_(std::array{1, 6, 3}[Raw(kind)]) {
  std::minstd_rand random(seed + 1);
  texels_.reserve(size_t{width} * height * images_);
  for (uint32_t image = 0; image < images_; ++image) {
    const uint32_t label = seed * 6 + image;
    for (size_t i = 0; i < size_t{width} * height; ++i) {
      const uint32_t noise = random() >> 8;
      texels_.push_back({static_cast<uint8_t>(noise), static_cast<uint8_t>(noise >> 8),
                         static_cast<uint8_t>(label), static_cast<uint8_t>(~label >> 8)});
    }
  }
}

bool SyntheticWhole::Matches(uint32_t mip, std::span<const std::array<float, 4>> colors) const {
  const size_t in_image = size_t{std::max(1U, width_ >> mip)} * std::max(1U, height_ >> mip);
  if (colors.size() != in_image * images_) return false;
  for (size_t i = 0; i < colors.size(); ++i) {
    const std::array<uint8_t, 4>& texel = texels_[mip == 0 ? i : i / in_image * width_ * height_];
    for (size_t channel = mip == 0 ? 0 : 2; channel < 4; ++channel) {
      if (std::lround(colors[i][channel] * 255) != texel[channel]) return false;
    }
  }
  return true;
}

}  // namespace tessera
