#include "common/base/hash.h"

#include <xxhash.h>

#include "fmt/format.h"

#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>  // Redirects XXH3 to the widest vector unit of the running CPU.
#endif

namespace tessera {

ContentHash HashBytes(std::span<const std::byte> bytes, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {hash.low64, hash.high64};
}

std::string ToHex(ContentHash hash) { return fmt::format("{:016x}{:016x}", hash.high, hash.low); }

}  // namespace tessera
