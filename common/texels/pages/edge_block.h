#ifndef TESSERA_COMMON_TEXELS_PAGES_EDGE_BLOCK_H_
#define TESSERA_COMMON_TEXELS_PAGES_EDGE_BLOCK_H_

#include <cstddef>
#include <cstdint>

#include "tessera/types.h"

namespace tessera::texels {

// A block at the edge of a level whose size is no multiple of 4 has `width` x `height` real texels.
// The rest is padding, often black, which an ordinary texture never samples; in a page it is the
// border, and must show the 4 x 4 texels `wanted`.
//
// Changes the padding's indices to come as near as they can, which leaves the real texels exact.
// Only if that is clearly worse than repeating the edge is the block encoded anew.
void RepadEdgeBlock(Format format, uint32_t width, uint32_t height, const std::byte* wanted,
                    size_t wanted_pitch, std::byte* block);

}  // namespace tessera::texels

#endif  // TESSERA_COMMON_TEXELS_PAGES_EDGE_BLOCK_H_
