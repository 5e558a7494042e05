#ifndef TESSERA_CLIENT_FILE_WATCHER_H_
#define TESSERA_CLIENT_FILE_WATCHER_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/base/status.h"
#include "common/ipc/event_loop.h"

namespace tessera {

// Tells when a file has been replaced or rewritten. It watches folders, since a baker puts a new
// file in the old one's place.
class FileWatcher {
 public:
  FileWatcher(EventLoop& loop, std::function<void(uint32_t id)> on_change)
      : loop_(loop), on_change_(std::move(on_change)) {}
  ~FileWatcher() { loop_.Unwatch(inotify_.get()); }

  // `path` is absolute.
  Status Watch(uint32_t id, const std::string& path);
  void Unwatch(uint32_t id);

 private:
  struct Place {
    int folder;
    std::string name;
  };

  void ReadEvents();

  EventLoop& loop_;
  std::function<void(uint32_t)> on_change_;
  UniqueFd inotify_;
  absl::flat_hash_map<int, absl::flat_hash_map<std::string, std::vector<uint32_t>>> folders_;
  absl::flat_hash_map<uint32_t, std::vector<Place>> places_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_FILE_WATCHER_H_
