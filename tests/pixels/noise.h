#ifndef TESSERA_TESTS_PIXELS_NOISE_H_
#define TESSERA_TESTS_PIXELS_NOISE_H_

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tessera/pixels.h"

namespace tessera::test {

// Seeded random bytes as an image, so that no two pages are alike.
struct Noise {
  Noise(uint32_t columns, uint32_t rows, uint32_t channel_count, uint32_t seed = 1)
      : width(columns), height(rows), channels(channel_count) {
    std::mt19937 random(seed);
    bytes.resize(size_t{width} * height * channels);
    for (uint8_t& byte : bytes) byte = random();
  }

  Pixels pixels() const { return {bytes.data(), width, height, channels}; }

  // Of red, green, blue and alpha.
  uint8_t at(uint32_t x, uint32_t y, uint32_t channel) const {
    const uint8_t* pixel = &bytes[(size_t{y} * width + x) * channels];
    if (channel == 3) return channels % 2 == 0 ? pixel[channels - 1] : 255;
    return pixel[channels < 3 ? 0 : channel];
  }

  std::string Tga() const {
    std::string file(18, '\0');
    file[2] = 2;
    for (const int byte : {0, 1}) {
      file[12 + byte] = static_cast<char>(width >> 8 * byte);
      file[14 + byte] = static_cast<char>(height >> 8 * byte);
    }
    file[16] = 32;
    file[17] = 0x28;  // The top row first, and 8 bits of alpha.
    for (uint32_t i = 0; i < width * height; ++i) {
      for (const uint32_t channel : {2, 1, 0, 3})
        file += static_cast<char>(at(i % width, i / width, channel));
    }
    return file;
  }

  uint32_t width;
  uint32_t height;
  uint32_t channels;
  std::vector<uint8_t> bytes;
};

}  // namespace tessera::test

#endif  // TESSERA_TESTS_PIXELS_NOISE_H_
