#ifndef TESSERA_COMMON_BASE_ATOMIC_FILE_H_
#define TESSERA_COMMON_BASE_ATOMIC_FILE_H_

#include <string>
#include <string_view>

#include "common/base/file.h"
#include "common/base/status.h"

namespace tessera {

// A file that replaces `path` whole on Commit(), or not at all. It has no name until then, so even
// a killed process leaves nothing behind (except on file systems without O_TMPFILE, such as NFS).
class AtomicFile {
 public:
  static Result<AtomicFile> Create(const std::string& path);
  AtomicFile(AtomicFile&&) = default;
  ~AtomicFile();

  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }
  Status Commit();

 private:
  AtomicFile() = default;

  UniqueFd fd_;
  std::string path_;
  std::string temporary_path_;
  bool named_ = false;  // Whether temporary_path_ exists.
};

// The same for bytes that are at hand.
Status WriteWholeFile(const std::string& path, std::string_view bytes);

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_ATOMIC_FILE_H_
