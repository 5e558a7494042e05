// From rectangles in texture coordinates to pages.
#ifndef TESSERA_CLIENT_REGION_H_
#define TESSERA_CLIENT_REGION_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/format/texture_layout.h"
#include "tessera/tessera.h"

namespace tessera {

// The most pages in one region or exact set: they travel in one message.
inline constexpr size_t kMaxPagesAtOnce = 500'000;

// Coarsest first, by shader index.
Result<std::vector<PageKey>> PagesOf(const Region& region, const TextureLayout& layout);

// The pages that hold any of the region's texels, be it in a border or across a wrapping edge.
Result<std::vector<PageRect>> PagesTouchedBy(const Region& region, const TextureLayout& layout);

}  // namespace tessera

#endif  // TESSERA_CLIENT_REGION_H_
