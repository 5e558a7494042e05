#ifndef TESSERA_COMMON_BASE_HASH_H_
#define TESSERA_COMMON_BASE_HASH_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "tessera/types.h"

namespace tessera {

ContentHash HashBytes(std::span<const std::byte> bytes, uint64_t seed = 0);
std::string ToHex(ContentHash hash);

template <typename State>
State AbslHashValue(State state, const ContentHash& hash) {
  return State::combine(std::move(state), hash.low, hash.high);
}

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_HASH_H_
