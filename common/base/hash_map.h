// Hash tables for code that libtessera uses, which Abseil's would tie to its host's symbols.
#ifndef TESSERA_COMMON_BASE_HASH_MAP_H_
#define TESSERA_COMMON_BASE_HASH_MAP_H_

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <cstdint>

namespace tessera {

// For numbers, enumerations, and anything with bits().
struct NumberHash {
  template <typename Key>
  size_t operator()(const Key& key) const {
    uint64_t bits = 0;
    if constexpr (requires { key.bits(); }) {
      bits = key.bits();
    } else {
      bits = static_cast<uint64_t>(key);
    }
    bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    return bits ^ bits >> 29;
  }
};

template <typename Key, typename Value>
using HashMap = tsl::robin_map<Key, Value, NumberHash>;
template <typename Key>
using HashSet = tsl::robin_set<Key, NumberHash>;

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_HASH_MAP_H_
