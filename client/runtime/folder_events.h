#ifndef TESSERA_CLIENT_RUNTIME_FOLDER_EVENTS_H_
#define TESSERA_CLIENT_RUNTIME_FOLDER_EVENTS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/base/file_lanes.h"

namespace tessera {

// The names of files that this machine has just finished writing in some folders, from inotify. It
// is only a hint, so a folder that cannot be watched is no error.
class FolderEvents {
 public:
  // A folder is watched until it has been removed as often as added.
  void Add(const std::string& folder, uint64_t device);
  void Remove(const std::string& folder);

  // Readable when there are names. -1 before the first Add().
  int fd() const { return inotify_ ? inotify_->get() : -1; }
  std::vector<std::string> ReadNames() const;

 private:
  struct Watch;
  struct Folder {
    uint32_t uses = 0;
    std::shared_ptr<Watch> watch;
  };

  const FileLanes lanes_;
  std::shared_ptr<const UniqueFd> inotify_;
  std::map<std::string, Folder> folders_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_FOLDER_EVENTS_H_
