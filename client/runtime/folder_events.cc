#include "client/runtime/folder_events.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

namespace tessera {

// Made and destroyed in the lane of the folder's device.
struct FolderEvents::Watch {
  ~Watch() { inotify_rm_watch(inotify->get(), number); }

  std::shared_ptr<const UniqueFd> inotify;
  int number = -1;
};

void FolderEvents::Add(const std::string& folder, uint64_t device) {
  if (!inotify_)
    inotify_ = lanes_.Share(0, std::make_unique<UniqueFd>(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)));
  Folder& added = folders_[folder];
  if (added.uses++ > 0) return;
  added.watch = lanes_.Share(device, std::make_unique<Watch>());
  added.watch->inotify = inotify_;
  lanes_.Post(device, [folder, watch = added.watch] {
    watch->number =
        inotify_add_watch(watch->inotify->get(), folder.c_str(), IN_MOVED_TO | IN_CLOSE_WRITE);
  });
}

void FolderEvents::Remove(const std::string& folder) {
  if (--folders_[folder].uses == 0) folders_.erase(folder);
}

std::vector<std::string> FolderEvents::ReadNames() const {
  alignas(inotify_event) std::array<char, 16 << 10> bytes;
  const ssize_t count = read(fd(), bytes.data(), bytes.size());
  std::vector<std::string> names;
  for (ssize_t at = 0; at < count;) {
    const auto* event = reinterpret_cast<const inotify_event*>(&bytes[at]);
    at += static_cast<ssize_t>(sizeof *event + event->len);
    if (event->len > 0) names.emplace_back(event->name);
  }
  return names;
}

}  // namespace tessera
