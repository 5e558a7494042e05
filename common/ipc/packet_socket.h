#ifndef TESSERA_COMMON_IPC_PACKET_SOCKET_H_
#define TESSERA_COMMON_IPC_PACKET_SOCKET_H_

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/file.h"

namespace tessera {

// Packets with at most one file descriptor each, over a Unix socket that belongs to the caller. A
// closed socket is Unavailable.
struct FdPacket {
  std::string bytes;  // Empty if there were too many.
  UniqueFd fd;
};

// False if it has to be tried again: the socket is full, or this user has as many descriptors in
// flight as it may have files open.
Result<bool> SendPacket(int socket, std::string_view bytes, int attached_fd = -1);
// Nothing if no packet came within `patience`.
Result<std::optional<FdPacket>> ReceivePacket(int socket, std::chrono::milliseconds patience = {});

}  // namespace tessera

#endif  // TESSERA_COMMON_IPC_PACKET_SOCKET_H_
