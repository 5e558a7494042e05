#include "common/ipc/packet_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "common/base/clock.h"

namespace tessera {
namespace {

constexpr size_t kMaxPacketBytes = 4096;

struct alignas(cmsghdr) RoomForOneFd {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

Status Closed() { return UnavailableError("the connection was closed"); }

void AwaitReadable(int socket, std::chrono::milliseconds patience) {
  pollfd ready{.fd = socket, .events = POLLIN};
  for (const Clock::time_point end = Clock::now() + patience; patience.count() > 0;
       patience = std::chrono::ceil<std::chrono::milliseconds>(end - Clock::now())) {
    if (poll(&ready, 1, static_cast<int>(patience.count())) >= 0) return;
  }
}

}  // namespace

Result<bool> SendPacket(int socket, std::string_view bytes, int attached_fd) {
  iovec vector{const_cast<char*>(bytes.data()), bytes.size()};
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
  if (sendmsg(socket, &header, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0) return true;
  if (errno == EAGAIN || errno == ETOOMANYREFS) return false;
  return errno == EPIPE || errno == ECONNRESET ? Closed()
                                               : ErrnoError("cannot pass a file descriptor");
}

Result<std::optional<FdPacket>> ReceivePacket(int socket, std::chrono::milliseconds patience) {
  AwaitReadable(socket, patience);
  std::array<char, kMaxPacketBytes> bytes;
  iovec vector{bytes.data(), bytes.size()};
  RoomForOneFd control;
  msghdr header{.msg_iov = &vector,
                .msg_iovlen = 1,
                .msg_control = &control,
                .msg_controllen = CMSG_LEN(sizeof(int))};
  const auto receive = [&] { return recvmsg(socket, &header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT); };
  ssize_t count = receive();
  // A reset is reported before the packets that the other end had sent, and its last one matters.
  if (count < 0 && errno == ECONNRESET) count = receive();
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  if (count < 0) return Closed();

  FdPacket packet;
  if (const cmsghdr* attached = CMSG_FIRSTHDR(&header);
      attached != nullptr && attached->cmsg_type == SCM_RIGHTS &&
      attached->cmsg_len == CMSG_LEN(sizeof(int))) {
    int received = -1;
    std::memcpy(&received, CMSG_DATA(attached), sizeof received);
    packet.fd = UniqueFd(received);
  }
  if (count == 0 && !packet.fd.valid()) return Closed();
  if ((header.msg_flags & MSG_TRUNC) == 0) packet.bytes.assign(bytes.data(), count);
  return packet;
}

}  // namespace tessera
