// DirectDraw Surface files, with the legacy or the DX10 header.
#ifndef TESSERA_TOOLS_BAKE_READ_DDS_H_
#define TESSERA_TOOLS_BAKE_READ_DDS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/base/status.h"
#include "tools/bake/read/container.h"

namespace tessera::bake {

// Safe on untrusted input. The result points into `file`.
Result<Container> ParseDds(std::span<const std::byte> file);

// The header of a file with one level, whose rows of blocks follow it.
std::vector<std::byte> MakeDdsHeader(Format format, uint32_t width, uint32_t height);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_READ_DDS_H_
