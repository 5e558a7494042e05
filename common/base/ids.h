// Helpers for identifiers that are enumerations, so that two kinds cannot be mixed.
#ifndef TESSERA_COMMON_BASE_IDS_H_
#define TESSERA_COMMON_BASE_IDS_H_

#include <type_traits>

namespace tessera {

template <typename Id>
  requires std::is_enum_v<Id>
constexpr auto Raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_IDS_H_
