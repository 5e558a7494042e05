// Sizes as people type and read them.
#ifndef TESSERA_COMMON_BASE_BYTE_SIZE_H_
#define TESSERA_COMMON_BASE_BYTE_SIZE_H_

#include <cstdint>
#include <string>

#include "common/base/status.h"

namespace tessera {

// Takes "4096", "512MiB", "2G", "1.5 gb". K, M, G and T are powers of 1,024 in every spelling, as
// in GPU memory sizes.
Result<uint64_t> ParseByteSize(const std::string& text);

// "18.1 KiB".
std::string FormatByteSize(uint64_t bytes);
// A size that FormatByteSize() writes as no less than `bytes`.
uint64_t RoundUpForFormat(uint64_t bytes);

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_BYTE_SIZE_H_
