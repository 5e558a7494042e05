#ifndef TESSERA_COMMON_IPC_DAEMON_DIR_H_
#define TESSERA_COMMON_IPC_DAEMON_DIR_H_

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>

#include "common/base/file.h"
#include "common/base/status.h"

namespace tessera {

// The folder with a daemon's sockets. It is held open, so that what was checked is what is used,
// and so that its path may be longer than a socket address.
class DaemonDir {
 public:
  enum class Socket : uint8_t { kGrpc, kSide };

  // How Claim()'s error begins if a daemon has the folder.
  static constexpr const char* kTaken = "another tesserad is running in ";

  // `given` if it is not empty, else $TESSERA_DIR, else a folder for this user alone.
  static std::string Resolve(const std::string& given);

  // For a client. Refuses a folder that `owner`, by default this user, does not own. A missing one
  // is Unavailable.
  static Result<DaemonDir> Open(const std::string& path, std::optional<uid_t> owner = std::nullopt);

  // For the daemon: creates the folder if need be, and locks it against a second daemon.
  static Result<DaemonDir> Claim(const std::string& path, std::optional<gid_t> group);

  const std::string& path() const { return path_; }

  // Both give sockets that do not block. Listen() replaces a stale socket.
  Result<UniqueFd> Connect(Socket socket) const;
  Result<UniqueFd> Listen(Socket socket) const;
  void RemoveSockets() const;
  // The inodes of the sockets and the lock that path() leads to now.
  Result<std::array<uint64_t, 3>> FilesAtPath() const;

 private:
  std::string path_;
  UniqueFd fd_;
  UniqueFd lock_;
  std::optional<gid_t> group_;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_IPC_DAEMON_DIR_H_
