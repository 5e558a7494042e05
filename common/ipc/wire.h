// Between the project's types and their protocol messages.
#ifndef TESSERA_COMMON_IPC_WIRE_H_
#define TESSERA_COMMON_IPC_WIRE_H_

#include "common/base/status.h"
#include "common/format/limits.h"
#include "common/format/texture_layout.h"
#include "common/format/whole_key.h"
#include "tessera/v1/residency.pb.h"

namespace tessera {

v1::Refusal ToWire(const Status& status);
Status FromWire(const v1::Refusal& refusal);

v1::Layout ToWire(const TextureDesc& desc);
// Safe on untrusted input.
Result<TextureLayout> FromWire(const v1::Layout& layout);
Result<WholeKey> FromWire(const v1::WholeKey& key);

}  // namespace tessera

#endif  // TESSERA_COMMON_IPC_WIRE_H_
