#include "server/session/listener.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "absl/strings/str_cat.h"

namespace tessera {

ucred Access::PeerOf(int socket) {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool Access::IsOwner(int socket) { return PeerOf(socket).uid == geteuid(); }

Status Access::Check(int socket) const {
  if (IsOwner(socket)) return OkStatus();
  const ucred peer = PeerOf(socket);
  if (group_) {
    std::vector<gid_t> groups(NGROUPS_MAX);
    socklen_t size = groups.size() * sizeof(gid_t);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) size = 0;
    groups.resize(size / sizeof(gid_t));
    if (peer.gid == *group_ || std::ranges::count(groups, *group_) > 0) return OkStatus();
  }
  return PermissionDeniedError(
      absl::StrCat("user ", peer.uid, " may not use this daemon: it serves user ", geteuid(),
                   group_ ? absl::StrCat(" and group ", *group_) : " only"));
}

Listener::Listener(EventLoop& loop, UniqueFd socket, std::function<void(UniqueFd)> on_connection)
    : loop_(loop), socket_(std::move(socket)), on_connection_(std::move(on_connection)) {
  Watch();
}

void Listener::Watch() {
  loop_.Watch(socket_.get(), [this] { Accept(); });
}

void Listener::Accept() {
  UniqueFd connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (connection.valid()) return on_connection_(std::move(connection));
  if (errno != EMFILE && errno != ENFILE) return;
  // The connection stays in the backlog, and would wake the loop without end.
  loop_.Unwatch(socket_.get());
  loop_.At(Clock::now() + std::chrono::milliseconds(100), [this] { Watch(); });
}

}  // namespace tessera
