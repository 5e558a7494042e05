#ifndef TESSERA_CLIENT_RUNTIME_FILE_WATCHER_H_
#define TESSERA_CLIENT_RUNTIME_FILE_WATCHER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/runtime/folder_events.h"
#include "client/runtime/mailbox.h"
#include "common/base/clock.h"
#include "common/base/file_lanes.h"

namespace tessera {

// Tells when a path leads to another file, or to another version of it. It looks from time to time,
// because inotify sees neither another machine's writes nor a replaced folder or link, and at once
// when inotify has news. A change is reported once, when it has come to rest.
class FileWatcher {
 public:
  FileWatcher(std::shared_ptr<Mailbox> mailbox, std::function<void(uint32_t id)> on_change)
      : mailbox_(std::move(mailbox)), on_change_(std::move(on_change)) {}

  // `known` is the version that is not news. Replaces an earlier watch of this id.
  void Watch(uint32_t id, const std::string& path, const FileVersion& known);
  void Unwatch(uint32_t id);

  int events_fd() const { return events_.fd(); }
  void OnEvents();
  // Starts the looks that are due.
  void Run();
  std::optional<Clock::time_point> NextDeadline() const;

 private:
  struct File {
    std::string path;
    FileVersion known;
    FileVersion seen;  // At the last look.
    uint64_t serial = 0;
  };
  using Files = std::map<uint32_t, File>;
  // Each is looked at by itself, so that a hung mount delays no other.
  struct Device {
    Files files;
    std::optional<Clock::time_point> look_at;  // Nothing during a look.
  };

  // `periodic` is false for files that are known to be complete.
  void Look(uint64_t device, Files files, bool periodic);
  bool OnLooked(uint64_t device, const Files& changed, bool periodic);

  const std::shared_ptr<Mailbox> mailbox_;
  const std::function<void(uint32_t)> on_change_;
  const FileLanes lanes_;
  std::map<uint64_t, Device> devices_;
  FolderEvents events_;
  std::set<std::pair<std::string, uint32_t>> names_;  // Without the folder, and with the id.
  uint64_t last_serial_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_FILE_WATCHER_H_
