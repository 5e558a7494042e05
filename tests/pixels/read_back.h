#ifndef TESSERA_TESTS_PIXELS_READ_BACK_H_
#define TESSERA_TESTS_PIXELS_READ_BACK_H_

#include <algorithm>
#include <chrono>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "common/base/subprocess.h"
#include "tests/pixels/noise.h"
#include "tests/support/renderer.h"

namespace tessera::test {

inline std::string PixelsClient() { return SiblingProgram("pixels-client"); }

inline std::vector<Probe::Color> SampleExactly(Renderer& renderer,
                                               std::span<const Probe::Sample> samples) {
  for (;;) {
    std::vector<Probe::Color> colors = Must(renderer.probe().Run(samples, Feedback::kExact));
    if (Must(renderer->FinishExactFrame(std::chrono::seconds(60)))) return colors;
  }
}

// The greatest error, in steps of a byte, at texel centres all over rows `top` to `bottom` - 1.
inline float ErrorOfRows(Renderer& renderer, Texture texture, const Noise& image, bool srgb,
                         uint32_t top, uint32_t bottom) {
  constexpr uint32_t kSamples = 500;
  const auto place = [&](uint32_t i) {
    return std::pair(i * 7919 % image.width, top + i * 104729 % (bottom - top));
  };
  std::vector<Probe::Sample> samples;
  for (uint32_t i = 0; i < kSamples; ++i) {
    const auto [x, y] = place(i);
    samples.push_back({texture.index, 0, (x + 0.5F) / image.width, (y + 0.5F) / image.height});
  }
  const std::vector<Probe::Color> colors = SampleExactly(renderer, samples);
  float greatest = 0;
  for (uint32_t i = 0; i < kSamples; ++i) {
    const auto [x, y] = place(i);
    for (uint32_t c = 0; c < 4; ++c) {
      float value = colors[i][c];
      if (srgb && c < 3)
        value = value < 0.0031308F ? value * 12.92F : 1.055F * std::pow(value, 1 / 2.4F) - 0.055F;
      greatest = std::max(greatest, std::abs(value * 255 - image.at(x, y, c)));
    }
  }
  return greatest;
}

}  // namespace tessera::test

#endif  // TESSERA_TESTS_PIXELS_READ_BACK_H_
