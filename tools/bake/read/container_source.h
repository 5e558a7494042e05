#ifndef TESSERA_TOOLS_BAKE_READ_CONTAINER_SOURCE_H_
#define TESSERA_TOOLS_BAKE_READ_CONTAINER_SOURCE_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "tools/bake/read/container.h"
#include "tools/bake/read/image_source.h"

namespace tessera::bake {

// Decodes a parsed DDS or KTX2 file. `file` keeps the bytes that `container` points into alive.
std::unique_ptr<ImageSource> MakeContainerSource(Container container, std::vector<std::byte> file);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_READ_CONTAINER_SOURCE_H_
