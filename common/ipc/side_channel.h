#ifndef TESSERA_COMMON_IPC_SIDE_CHANNEL_H_
#define TESSERA_COMMON_IPC_SIDE_CHANNEL_H_

#include <chrono>
#include <optional>

#include "common/base/file.h"
#include "common/base/status.h"
#include "tessera/v1/residency.pb.h"

namespace tessera {

inline constexpr uint32_t kProtocolVersion = 1;

// The socket that carries file descriptors beside the gRPC stream: one SideMessage a packet, with
// at most one fd.
class SideChannel {
 public:
  struct Packet {
    v1::SideMessage message;
    UniqueFd fd;
  };

  explicit SideChannel(UniqueFd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }

  // A peer that does not read within `patience` is DeadlineExceeded; one that is gone, Unavailable.
  Status Send(const v1::SideMessage& message, int attached_fd = -1,
              std::chrono::milliseconds patience = {}) const;

  // Nothing if no packet came within `patience`. A closed socket is Unavailable.
  Result<std::optional<Packet>> Receive(std::chrono::milliseconds patience = {}) const;

 private:
  UniqueFd socket_;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_IPC_SIDE_CHANNEL_H_
