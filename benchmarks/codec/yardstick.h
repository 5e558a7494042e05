// A well-known encoder to run beside ours, so that speeds can be compared between machines.
#ifndef TESSERA_BENCHMARKS_CODEC_YARDSTICK_H_
#define TESSERA_BENCHMARKS_CODEC_YARDSTICK_H_

#include <cstddef>

namespace tessera {

// BC1 by stb_dxt in its normal mode. Texels are 8-bit RGBA; both arrays are tightly packed.
void EncodeWithStbDxt(const std::byte* texels, size_t width, size_t height, std::byte* blocks);

}  // namespace tessera

#endif  // TESSERA_BENCHMARKS_CODEC_YARDSTICK_H_
