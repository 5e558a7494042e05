#ifndef TESSERA_SERVER_SESSION_LISTENER_H_
#define TESSERA_SERVER_SESSION_LISTENER_H_

#include <sys/socket.h>
#include <sys/types.h>

#include <functional>
#include <optional>

#include "server/event_loop.h"

namespace tessera {

// Who may connect: the daemon's own user, and the members of a group if one is named.
class Access {
 public:
  explicit Access(std::optional<gid_t> group) : group_(group) {}

  Status Check(int socket) const;
  static bool IsOwner(int socket);
  static ucred PeerOf(int socket);

 private:
  std::optional<gid_t> group_;
};

// Accepts connections on the loop's thread.
class Listener {
 public:
  Listener(EventLoop& loop, UniqueFd socket, std::function<void(UniqueFd)> on_connection);
  Listener(const Listener&) = delete;
  ~Listener() { loop_.Unwatch(socket_.get()); }

 private:
  void Watch();
  void Accept();

  EventLoop& loop_;
  UniqueFd socket_;
  std::function<void(UniqueFd)> on_connection_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_LISTENER_H_
