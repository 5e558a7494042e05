#include "common/ipc/side_channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/base/status.h"

namespace tessera {
namespace {

constexpr size_t kMaxPacketBytes = 4096;

struct alignas(cmsghdr) RoomForOneFd {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

// Repeats `transfer` while the socket is not ready for it.
ssize_t WithPatience(int fd, int16_t event, std::chrono::milliseconds patience, auto transfer) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    const ssize_t count = transfer();
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (count >= 0 || errno != EAGAIN || left.count() <= 0) return count;
    pollfd ready{.fd = fd, .events = event};
    poll(&ready, 1, static_cast<int>(left.count()));
  }
}

Status Closed() { return UnavailableError("the connection was closed"); }

}  // namespace

Status SideChannel::Send(const v1::SideMessage& message, int attached_fd,
                         std::chrono::milliseconds patience) const {
  std::string bytes = message.SerializeAsString();
  iovec vector{bytes.data(), bytes.size()};
  RoomForOneFd control;
  msghdr header{.msg_iov = &vector, .msg_iovlen = 1};
  if (attached_fd >= 0) {
    header.msg_control = &control;
    header.msg_controllen = sizeof control;
    *CMSG_FIRSTHDR(&header) = {.cmsg_len = CMSG_LEN(sizeof attached_fd),
                               .cmsg_level = SOL_SOCKET,
                               .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&header)), &attached_fd, sizeof attached_fd);
  }
  if (WithPatience(fd(), POLLOUT, patience,
                   [&] { return sendmsg(fd(), &header, MSG_NOSIGNAL | MSG_DONTWAIT); }) >= 0)
    return OkStatus();
  if (errno == EAGAIN) return DeadlineExceededError("the peer does not read its side socket");
  return errno == EPIPE || errno == ECONNRESET ? Closed()
                                               : ErrnoError("cannot pass a file descriptor");
}

Result<std::optional<SideChannel::Packet>> SideChannel::Receive(
    std::chrono::milliseconds patience) const {
  std::array<char, kMaxPacketBytes> bytes;
  iovec vector{bytes.data(), bytes.size()};
  RoomForOneFd control;
  msghdr header{.msg_iov = &vector,
                .msg_iovlen = 1,
                .msg_control = &control,
                .msg_controllen = CMSG_LEN(sizeof(int))};
  const auto receive = [&] { return recvmsg(fd(), &header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT); };
  ssize_t count = WithPatience(fd(), POLLIN, patience, receive);
  // A reset is reported before the packets that the peer had sent, and its last one matters.
  if (count < 0 && errno == ECONNRESET) count = receive();
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  if (count < 0) return Closed();

  Packet packet;
  if (const cmsghdr* attached = CMSG_FIRSTHDR(&header);
      attached != nullptr && attached->cmsg_type == SCM_RIGHTS &&
      attached->cmsg_len == CMSG_LEN(sizeof(int))) {
    int received = -1;
    std::memcpy(&received, CMSG_DATA(attached), sizeof received);
    packet.fd = UniqueFd(received);
  }
  if (count == 0) return Closed();
  if ((header.msg_flags & MSG_TRUNC) != 0 ||
      !packet.message.ParseFromArray(bytes.data(), static_cast<int>(count))) {
    return InvalidArgumentError("a packet on the side socket is malformed");
  }
  return packet;
}

}  // namespace tessera
