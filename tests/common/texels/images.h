// Images for the codec's tests. Each is a strip one block wide: block n is texels 16n to 16n + 15.
#ifndef TESSERA_TESTS_COMMON_TEXELS_IMAGES_H_
#define TESSERA_TESTS_COMMON_TEXELS_IMAGES_H_

#include <array>
#include <cstddef>
#include <vector>

#include "common/texels/codec.h"

namespace tessera::test {

// Bytes, signed bytes, or the bit patterns of half floats with their sign as the number's.
using Texel = std::array<int, 4>;
using Strip = std::vector<Texel>;
using Bytes = std::vector<std::byte>;

inline constexpr int kLargestHalf = 0x7BFF;

// The block formats, less their sRGB twins.
std::vector<Format> BlockFormats();

// Blocks of many kinds: flat, smooth and noisy, with edges, and opaque, cut out or translucent.
Strip VariedStrip(Format format, size_t blocks);
Bytes RandomBytes(size_t count);

Bytes EncodeStrip(Format format, Quality quality, const Strip& strip);
Strip DecodeStrip(Format format, const Bytes& blocks);

}  // namespace tessera::test

#endif  // TESSERA_TESTS_COMMON_TEXELS_IMAGES_H_
