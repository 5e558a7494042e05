#include "client/file_watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "common/base/status.h"

namespace tessera {

Status FileWatcher::Watch(uint32_t id, const std::string& path) {
  if (!inotify_.valid()) {
    inotify_ = UniqueFd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
    if (!inotify_.valid()) return ErrnoError("cannot watch " + path + " for changes");
    loop_.Watch(inotify_.get(), [this] { ReadEvents(); });
  }
  // Either a link or its target may be replaced.
  std::vector<std::filesystem::path> files = {path};
  if (std::error_code error; std::filesystem::is_symlink(path, error))
    files.push_back(std::filesystem::canonical(path, error));
  for (const std::filesystem::path& file : files) {
    const int folder =
        inotify_add_watch(inotify_.get(), file.parent_path().c_str(), IN_MOVED_TO | IN_CLOSE_WRITE);
    if (folder < 0) return ErrnoError("cannot watch " + path + " for changes");
    folders_[folder][file.filename().string()].push_back(id);
    places_[id].push_back({folder, file.filename()});
  }
  return OkStatus();
}

void FileWatcher::Unwatch(uint32_t id) {
  const auto watched = places_.extract(id);
  if (!watched) return;
  for (const Place& place : watched.mapped()) {
    auto& names = folders_[place.folder];
    std::erase(names[place.name], id);
    if (names[place.name].empty()) names.erase(place.name);
    if (!names.empty()) continue;
    inotify_rm_watch(inotify_.get(), place.folder);
    folders_.erase(place.folder);
  }
}

void FileWatcher::ReadEvents() {
  alignas(inotify_event) std::array<char, 16 << 10> bytes;
  const ssize_t count = read(inotify_.get(), bytes.data(), bytes.size());
  std::vector<uint32_t> changed;
  for (ssize_t at = 0; at < count;) {
    const auto* event = reinterpret_cast<const inotify_event*>(&bytes[at]);
    at += sizeof *event + event->len;
    if ((event->mask & IN_Q_OVERFLOW) != 0) {
      for (const auto& [id, places] : places_) changed.push_back(id);
    }
    const auto folder = folders_.find(event->wd);
    if (folder == folders_.end() || event->len == 0) continue;
    if (const auto ids = folder->second.find(event->name); ids != folder->second.end())
      changed.insert(changed.end(), ids->second.begin(), ids->second.end());
  }
  for (const uint32_t id : changed) on_change_(id);
}

}  // namespace tessera
