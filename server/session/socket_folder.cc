#include "server/session/socket_folder.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <filesystem>

#include "server/log.h"

namespace tessera {
namespace {

// Whoever is deleting the folder gets this long to finish.
constexpr std::chrono::milliseconds kSettleTime(500);
// Where inotify is not to be had.
constexpr std::chrono::seconds kPollInterval(2);

}  // namespace

Result<std::unique_ptr<SocketFolder>> SocketFolder::Claim(const std::string& path,
                                                          std::optional<gid_t> group) {
  std::unique_ptr<SocketFolder> folder(new SocketFolder(path, group));
  ASSIGN_OR_RETURN(folder->dir_, DaemonDir::Claim(path, group));
  return folder;
}

Status SocketFolder::Listen(EventLoop& loop, OnConnection on_grpc, OnConnection on_side) {
  loop_ = &loop;
  on_grpc_ = std::move(on_grpc);
  on_side_ = std::move(on_side);
  inotify_ = UniqueFd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  if (inotify_.valid()) loop.Watch(inotify_.get(), [this] { OnChange(); });
  return OpenSockets();
}

Status SocketFolder::OpenSockets() {
  ASSIGN_OR_RETURN(UniqueFd grpc_socket, dir_->Listen(DaemonDir::Socket::kGrpc));
  ASSIGN_OR_RETURN(UniqueFd side_socket, dir_->Listen(DaemonDir::Socket::kSide));
  grpc_.emplace(*loop_, std::move(grpc_socket), on_grpc_);
  side_.emplace(*loop_, std::move(side_socket), on_side_);
  ASSIGN_OR_RETURN(own_files_, dir_->FilesAtPath());

  watched_ =
      inotify_add_watch(inotify_.get(), path_.c_str(), IN_DELETE | IN_MOVE | IN_MOVE_SELF) >= 0;
  for (std::filesystem::path folder = path_; folder.has_relative_path();
       folder = folder.parent_path())
    inotify_add_watch(inotify_.get(), folder.c_str(),
                      IN_MOVE_SELF | IN_DELETE_SELF | IN_DONT_FOLLOW | IN_MASK_ADD);
  if (!watched_) OnChange();
  return OkStatus();
}

void SocketFolder::OnChange() {
  std::array<char, 4096> events;
  while (read(inotify_.get(), events.data(), events.size()) > 0) {
  }
  if (std::exchange(check_due_, true)) return;
  loop_->At(Clock::now() + (watched_ ? kSettleTime : kPollInterval), [this] {
    check_due_ = false;
    failure_ = Annotate(Restore(), "the daemon's sockets were removed");
    if (!watched_) OnChange();
  });
}

Status SocketFolder::Restore() {
  if (const auto files = dir_->FilesAtPath(); files.ok() && *files == own_files_) return OkStatus();
  // Whatever is there now may be another daemon's.
  dir_.reset();
  ASSIGN_OR_RETURN(dir_, DaemonDir::Claim(path_, group_));
  RETURN_IF_ERROR(OpenSockets());
  LogWarning("the sockets in " + path_ + " were removed, and have been made anew");
  return OkStatus();
}

void SocketFolder::StopListening() {
  grpc_.reset();
  side_.reset();
  if (loop_ != nullptr) std::exchange(loop_, nullptr)->Unwatch(inotify_.get());
}

void SocketFolder::Leave() {
  if (dir_) dir_->RemoveSockets();
  dir_.reset();
}

}  // namespace tessera
