#ifndef TESSERA_CLIENT_RUNTIME_PAGE_FILES_H_
#define TESSERA_CLIENT_RUNTIME_PAGE_FILES_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "client/core/client_core.h"
#include "client/runtime/file_watcher.h"
#include "client/runtime/wire/connection.h"
#include "common/format/page_file_reader.h"

namespace tessera {

// A page file with its header read. It is closed on another thread.
struct LoadedPageFile {
  static Result<LoadedPageFile> From(Result<PageFileReader> reader);

  PageFileReader reader;
  FileVersion version;
  std::shared_ptr<const void> hold;  // Keeps a baked image in the cache.
};

struct PageFileSource {
  std::string path;  // Absolute. Empty for a file that was given by its descriptor.
  uint64_t offset = 0;
  FileVersion version;
  // A file with a path is open only until it has been passed, so that thousands need no more than
  // the usual limit on open files.
  std::shared_ptr<const LoadedPageFile> file;
  std::shared_ptr<const void> hold;
};

// Passes page files to the daemon: in each session, and again when one is baked anew. No file call
// is made on the session's thread, since any can hang on a network mount.
class PageFiles {
 public:
  // Tells whether the application's handle can stand for these tiles.
  using CanTake = std::function<Status(Texture, std::span<const PageFileTile>)>;

  PageFiles(ClientCore& core, const std::shared_ptr<Mailbox>& mailbox, bool follow_changes,
            CanTake can_take);

  // For the application's threads. A file that has a path stays open so that it may be removed at
  // once, unless many are waiting to be passed.
  PageFileSource Keep(LoadedPageFile file, std::string path, uint64_t offset) const;

  void Add(Texture texture, PageFileSource source);
  void Remove(Texture texture);
  void Pass(Texture texture);
  // `connection` is null between sessions.
  void Run(Connection* connection);
  FileWatcher& watcher() { return watcher_; }

 private:
  struct Entry {
    Texture texture;
    PageFileSource source;
    bool queued = false;
  };

  Entry* Find(Texture texture);
  void Reopen(const Entry& entry);
  void PassOpenFiles(Connection& connection);
  void OnReopened(Texture texture, const Result<std::shared_ptr<const LoadedPageFile>>& file);
  void OnChanged(uint32_t index);

  ClientCore& core_;
  const std::shared_ptr<Mailbox> mailbox_;
  const bool follow_changes_;
  const CanTake can_take_;
  const FileLanes lanes_;
  const std::shared_ptr<std::atomic<int>> open_count_ = std::make_shared<std::atomic<int>>();
  FileWatcher watcher_;

  std::map<uint32_t, Entry> entries_;  // By index.
  std::deque<Texture> open_queue_;     // Those whose file is open.
  // The others by device, with how many of them are being opened: one mount holds up no other.
  struct Device {
    std::deque<Texture> closed_queue;
    uint32_t opening = 0;
  };
  std::map<uint64_t, Device> devices_;
  uint64_t last_ticket_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_PAGE_FILES_H_
