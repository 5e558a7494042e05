#include "benchmarks/codec/yardstick.h"

#include <cstring>

#define STB_DXT_STATIC
#define STB_DXT_IMPLEMENTATION
#include <stb/stb_dxt.h>

namespace tessera {

void EncodeWithStbDxt(const std::byte* texels, size_t width, size_t height, std::byte* blocks) {
  for (size_t y = 0; y < height; y += 4) {
    for (size_t x = 0; x < width; x += 4, blocks += 8) {
      unsigned char block[4][16];
      for (size_t row = 0; row < 4; ++row) {
        std::memcpy(block[row], texels + 4 * ((y + row) * width + x), 16);
      }
      stb_compress_dxt_block(reinterpret_cast<unsigned char*>(blocks), block[0], 0, STB_DXT_NORMAL);
    }
  }
}

}  // namespace tessera
