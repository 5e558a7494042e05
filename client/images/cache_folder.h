// The user's cache, $XDG_CACHE_HOME/tessera, which any number of processes use at once.
//
// A file is named for what it was made of, and never changes. Whoever uses one has a shared flock()
// on it, and only a file that has none is removed. The kernel drops a dead process's locks.
#ifndef TESSERA_CLIENT_IMAGES_CACHE_FOLDER_H_
#define TESSERA_CLIENT_IMAGES_CACHE_FOLDER_H_

#include <memory>
#include <string>

#include "common/base/clock.h"
#include "common/base/function_ref.h"
#include "common/base/status.h"
#include "tessera/types.h"

namespace tessera {

struct CachedFile {
  std::string path;
  // The file stays for as long as this does. It takes no descriptor.
  std::shared_ptr<const void> hold;
};

// If the file is not there, one process has `make` write it, at the path that it is given, and the
// others wait. Then the least recently used files go, down to $TESSERA_CACHE_SIZE.
Result<CachedFile> FindOrMakeInCache(ContentHash key, const std::string& extension,
                                     Clock::time_point deadline,
                                     FunctionRef<Status(const std::string& path)> make);

}  // namespace tessera

#endif  // TESSERA_CLIENT_IMAGES_CACHE_FOLDER_H_
