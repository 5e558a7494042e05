// From rectangles in texture coordinates to pages.
#ifndef TESSERA_CLIENT_API_REGION_H_
#define TESSERA_CLIENT_API_REGION_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "client/core/ids.h"
#include "common/format/texture_layout.h"

namespace tessera {

// Coarsest first.
Result<std::vector<ShaderPage>> PagesOf(const Region& region, const TextureLayout& layout);

// The pages that hold any of the region's texels, be it in a border or across a wrapping edge.
Result<std::vector<PageRect>> PagesTouchedBy(const Region& region, const TextureLayout& layout);

}  // namespace tessera

#endif  // TESSERA_CLIENT_API_REGION_H_
