#ifndef TESSERA_COMMON_IPC_SIDE_CHANNEL_H_
#define TESSERA_COMMON_IPC_SIDE_CHANNEL_H_

#include <chrono>
#include <optional>

#include "common/format/limits.h"
#include "common/ipc/packet_socket.h"
#include "tessera/v1/residency.pb.h"

namespace tessera {

// The side socket for programs that link Protocol Buffers: one SideMessage a packet. The results
// are those of packet_socket.h.
class SideChannel {
 public:
  struct Packet {
    v1::SideMessage message;  // Empty if it is malformed.
    UniqueFd fd;
  };

  explicit SideChannel(UniqueFd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }

  Result<bool> Send(const v1::SideMessage& message, int attached_fd = -1) const {
    return SendPacket(fd(), message.SerializeAsString(), attached_fd);
  }

  Result<std::optional<Packet>> Receive(std::chrono::milliseconds patience = {}) const {
    ASSIGN_OR_RETURN(std::optional<FdPacket> received, ReceivePacket(fd(), patience));
    if (!received) return std::nullopt;
    Packet packet{.fd = std::move(received->fd)};
    if (!packet.message.ParseFromString(received->bytes)) packet.message.Clear();
    return packet;
  }

 private:
  UniqueFd socket_;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_IPC_SIDE_CHANNEL_H_
