// The daemon's messages from their bytes. Safe on any input. Unknown fields are passed over.
#ifndef TESSERA_CLIENT_RUNTIME_WIRE_DECODE_H_
#define TESSERA_CLIENT_RUNTIME_WIRE_DECODE_H_

#include <optional>
#include <string>
#include <string_view>

#include "client/core/messages.h"
#include "client/runtime/backend.h"
#include "common/ipc/packet_socket.h"

namespace tessera {

struct Greeting {
  uint32_t protocol_version = 0;
  std::string token;
  uint64_t epoch = 0;
  GpuIdentity gpu;
  uint32_t lease_index = 0;
  uint32_t lease_stamp = 0;
};

// A packet from the side socket. What it does not say is empty.
struct SidePacket {
  // Every packet but the last, and one that declines, should have a descriptor.
  Status CheckFd() const;

  std::optional<Greeting> greeting;
  std::optional<Status> ended;
  std::optional<Status> declined;
  AtlasPlan atlas;
  ExportedMemory memory;  // Its descriptor, with the size of what that stands for.
};

Result<DaemonMessage> DecodeDaemonMessage(std::string_view bytes);
Result<SidePacket> DecodeSidePacket(FdPacket packet);

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_WIRE_DECODE_H_
