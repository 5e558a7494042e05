#include "common/ipc/daemon_dir.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "common/base/status.h"
#include "fmt/format.h"

namespace tessera {
namespace {

const char* NameOf(DaemonDir::Socket socket) {
  return socket == DaemonDir::Socket::kGrpc ? "grpc.sock" : "side.sock";
}

UniqueFd MakeSocket(DaemonDir::Socket kind) {
  return UniqueFd(socket(AF_UNIX,
                         (kind == DaemonDir::Socket::kGrpc ? SOCK_STREAM : SOCK_SEQPACKET) |
                             SOCK_CLOEXEC | SOCK_NONBLOCK,
                         0));
}

sockaddr_un AddressIn(int folder, DaemonDir::Socket socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder,
                   NameOf(socket));
  return address;
}

Status NoDaemon(const std::string& path) {
  return UnavailableError("no tesserad is running in " + path);
}

}  // namespace

std::string DaemonDir::Resolve(const std::string& given) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value != nullptr ? value : "");
  };
  if (!given.empty()) return given;
  if (std::string dir = variable("TESSERA_DIR"); !dir.empty()) return dir;
  if (const std::string runtime = variable("XDG_RUNTIME_DIR"); !runtime.empty())
    return runtime + "/tessera";
  return fmt::format("/tmp/tessera-{}", geteuid());
}

Result<DaemonDir> DaemonDir::Open(const std::string& path, std::optional<uid_t> owner) {
  DaemonDir dir;
  dir.path_ = path;
  dir.fd_ = UniqueFd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!dir.fd_.valid()) return errno == ENOENT ? NoDaemon(path) : ErrnoError("cannot open " + path);
  struct stat facts{};
  if (fstat(dir.fd_.get(), &facts) != 0) return ErrnoError("cannot examine " + path);
  if (const uid_t expected = owner.value_or(geteuid()); facts.st_uid != expected) {
    return PermissionDeniedError(fmt::format("{} belongs to user {}, not to the expected user {}",
                                             path, facts.st_uid, expected));
  }
  return dir;
}

Result<DaemonDir> DaemonDir::Claim(const std::string& path, std::optional<gid_t> group) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) return ErrnoError(error.value(), "cannot create " + path);
  ASSIGN_OR_RETURN(DaemonDir dir, Open(path));
  // Closing a folder such as /tmp to everyone else would break the machine.
  if ((std::filesystem::status(path, error).permissions() & std::filesystem::perms::sticky_bit) !=
      std::filesystem::perms::none) {
    return PermissionDeniedError(
        path + " is a folder for all users; give the daemon one of its own inside it");
  }
  dir.group_ = group;
  dir.lock_ =
      UniqueFd(openat(dir.fd_.get(), "lock", O_CREAT | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!dir.lock_.valid()) return ErrnoError("cannot write in " + path);
  if (flock(dir.lock_.get(), LOCK_EX | LOCK_NB) != 0) return AlreadyExistsError(kTaken + path);
  // systemd-tmpfiles passes over a folder that is locked.
  flock(dir.fd_.get(), LOCK_SH | LOCK_NB);
  if ((group && fchown(dir.fd_.get(), -1, *group) != 0) ||
      fchmod(dir.fd_.get(), group ? 0750 : 0700) != 0) {
    return ErrnoError("cannot set the permissions of " + path);
  }
  return dir;
}

Result<UniqueFd> DaemonDir::Connect(Socket socket) const {
  UniqueFd fd = MakeSocket(socket);
  const sockaddr_un address = AddressIn(fd_.get(), socket);
  if (!fd.valid() ||
      connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return errno == ENOENT || errno == ECONNREFUSED
               ? NoDaemon(path_)
               : ErrnoError("cannot reach the daemon in " + path_);
  }
  return fd;
}

Result<UniqueFd> DaemonDir::Listen(Socket socket) const {
  UniqueFd fd = MakeSocket(socket);
  const sockaddr_un address = AddressIn(fd_.get(), socket);
  unlinkat(fd_.get(), NameOf(socket), 0);
  if (!fd.valid() ||
      bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      (group_ && fchownat(fd_.get(), NameOf(socket), -1, *group_, 0) != 0) ||
      fchmodat(fd_.get(), NameOf(socket), group_ ? 0660 : 0600, 0) != 0 ||
      listen(fd.get(), SOMAXCONN) != 0) {
    return ErrnoError("cannot listen in " + path_);
  }
  return fd;
}

Result<std::array<uint64_t, 3>> DaemonDir::FilesAtPath() const {
  std::array<uint64_t, 3> inodes{};
  const std::array names = {NameOf(Socket::kGrpc), NameOf(Socket::kSide), "lock"};
  for (size_t i = 0; i < names.size(); ++i) {
    struct stat facts{};
    if (lstat((path_ + "/" + names[i]).c_str(), &facts) != 0)
      return ErrnoError(path_ + "/" + names[i]);
    inodes[i] = facts.st_ino;
  }
  return inodes;
}

void DaemonDir::RemoveSockets() const {
  for (const Socket socket : {Socket::kGrpc, Socket::kSide}) unlinkat(fd_.get(), NameOf(socket), 0);
}

}  // namespace tessera
