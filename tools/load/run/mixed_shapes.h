#ifndef TESSERA_TOOLS_LOAD_RUN_MIXED_SHAPES_H_
#define TESSERA_TOOLS_LOAD_RUN_MIXED_SHAPES_H_

#include <cstdint>
#include <vector>

#include "tessera/types.h"

namespace tessera::load {

// Up to `count` textures that go through every format and several page sizes, some with two
// layers. All are as many pages across as `model`.
std::vector<TextureDesc> MixedShapes(const TextureDesc& model, uint64_t count);

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_MIXED_SHAPES_H_
