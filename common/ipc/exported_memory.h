#ifndef TESSERA_COMMON_IPC_EXPORTED_MEMORY_H_
#define TESSERA_COMMON_IPC_EXPORTED_MEMORY_H_

#include <cstdint>

#include "common/base/file.h"

namespace tessera {

// GPU memory as an opaque descriptor, with what an import must repeat and cannot query.
struct ExportedMemory {
  UniqueFd fd;
  uint64_t bytes = 0;
  uint32_t type_index = 0;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_IPC_EXPORTED_MEMORY_H_
