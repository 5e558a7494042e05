#ifndef TESSERA_SERVER_SESSION_SOCKET_FOLDER_H_
#define TESSERA_SERVER_SESSION_SOCKET_FOLDER_H_

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/ipc/daemon_dir.h"
#include "server/session/listener.h"

namespace tessera {

// The daemon's folder and the two sockets in it. If they are deleted or moved, as by a cleaner of
// temporary files, it makes them anew.
class SocketFolder {
 public:
  using OnConnection = std::function<void(UniqueFd)>;

  static Result<std::unique_ptr<SocketFolder>> Claim(const std::string& path,
                                                     std::optional<gid_t> group);
  ~SocketFolder() { Leave(); }

  const std::string& path() const { return path_; }

  // StopListening() is due before the loop goes.
  Status Listen(EventLoop& loop, OnConnection on_grpc, OnConnection on_side);
  void StopListening();
  // Why the daemon can no longer be reached, if it cannot.
  const Status& failure() const { return failure_; }
  // Removes the sockets, and lets another daemon have the folder.
  void Leave();

 private:
  SocketFolder(std::string path, std::optional<gid_t> group)
      : path_(std::move(path)), group_(group) {}

  Status OpenSockets();
  void OnChange();
  Status Restore();

  const std::string path_;
  const std::optional<gid_t> group_;
  std::optional<DaemonDir> dir_;
  EventLoop* loop_ = nullptr;
  OnConnection on_grpc_;
  OnConnection on_side_;
  std::optional<Listener> grpc_;
  std::optional<Listener> side_;
  std::array<uint64_t, 3> own_files_{};
  UniqueFd inotify_;
  bool watched_ = false;
  bool check_due_ = false;
  Status failure_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_SOCKET_FOLDER_H_
