// The baker is built on common/texels, and uses its names as its own.
#ifndef TESSERA_TOOLS_BAKE_TEXELS_H_
#define TESSERA_TOOLS_BAKE_TEXELS_H_

#include "common/texels/image_source.h"
#include "common/texels/pixel.h"

namespace tessera::bake {

using namespace texels;  // NOLINT(google-build-using-namespace,google-global-names-in-headers)

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_TEXELS_H_
