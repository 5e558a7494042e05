// The messages of whole textures as plain values. proto/tessera/v1/residency.proto says what they
// mean.
#ifndef TESSERA_CLIENT_CORE_WHOLE_MESSAGES_H_
#define TESSERA_CLIENT_CORE_WHOLE_MESSAGES_H_

#include <cstdint>
#include <string>
#include <variant>

#include "common/format/whole_key.h"

namespace tessera {

struct WholeToOpen {
  WholeKey key;
  WholeMemory memory = WholeMemory::kAny;
  std::string name;
};

struct WholePlace {
  uint64_t block = 0;
  uint64_t offset = 0;
  bool dedicated = false;
};

struct WholePart {
  uint64_t first_byte = 0;
  uint32_t bytes = 0;
  uint64_t staging = 0;
  uint32_t offset = 0;
};

struct PrepareWhole {};

struct WholeWait {
  std::string reason;
};

struct WholeNotice {
  uint64_t whole = 0;
  std::variant<WholeWait, Status, WholePlace, PrepareWhole, WholePart> says;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_CORE_WHOLE_MESSAGES_H_
