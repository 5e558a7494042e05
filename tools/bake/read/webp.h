#ifndef TESSERA_TOOLS_BAKE_READ_WEBP_H_
#define TESSERA_TOOLS_BAKE_READ_WEBP_H_

#include <cstddef>
#include <span>
#include <vector>

#include "common/base/status.h"
#include "tools/bake/texels.h"

namespace tessera::bake {

struct DecodedImage {
  ImageInfo info;
  std::vector<std::byte> rows;
};

// By libwebp itself: OpenImageIO 2.4 premultiplies whatever it is told, and drops the profile.
Result<DecodedImage> DecodeWebp(std::span<const std::byte> file);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_READ_WEBP_H_
