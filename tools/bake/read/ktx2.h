// Khronos KTX 2.0 files: plain, or supercompressed with zstd or zlib.
#ifndef TESSERA_TOOLS_BAKE_READ_KTX2_H_
#define TESSERA_TOOLS_BAKE_READ_KTX2_H_

#include <cstddef>
#include <span>

#include "common/base/status.h"
#include "tools/bake/read/container.h"

namespace tessera::bake {

// Safe on untrusted input: memory grows only as data really unpacks. The result may point into
// `file`.
Result<Container> ParseKtx2(std::span<const std::byte> file);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_READ_KTX2_H_
