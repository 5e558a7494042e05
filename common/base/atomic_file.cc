#include "common/base/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <random>

#include "common/base/status.h"
#include "fmt/format.h"

namespace tessera {

Result<AtomicFile> AtomicFile::Create(const std::string& path) {
  // Renaming over a symbolic link would replace the link and leave its target as it was.
  std::error_code error;
  const std::filesystem::path target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) return ErrnoError(error.value(), "cannot create " + path);
  if (std::filesystem::exists(target, error) && !std::filesystem::is_regular_file(target, error)) {
    return FailedPreconditionError("cannot replace " + path + ": it is not a regular file");
  }
  AtomicFile file;
  file.path_ = target;
  file.temporary_path_ =
      target.parent_path() / fmt::format(".tessera-{:x}.part", std::random_device()());
  file.fd_ = UniqueFd(open(target.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (!file.fd_.valid() && errno == EOPNOTSUPP) {
    file.fd_ =
        UniqueFd(open(file.temporary_path_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
    file.named_ = true;
  }
  if (!file.fd_.valid()) return ErrnoError("cannot create " + path);
  return file;
}

AtomicFile::~AtomicFile() {
  if (fd_.valid() && named_) unlink(temporary_path_.c_str());
}

Status AtomicFile::Commit() {
  if (fdatasync(fd()) != 0) return ErrnoError("cannot write " + path_);
  if (!named_ && linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", fd()).c_str(), AT_FDCWD,
                        temporary_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    return ErrnoError("cannot create " + path_);
  }
  named_ = true;
  if (std::rename(temporary_path_.c_str(), path_.c_str()) != 0)
    return ErrnoError("cannot replace " + path_);
  named_ = false;
  return OkStatus();
}

Status WriteWholeFile(const std::string& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  RETURN_IF_ERROR(Annotate(WriteAt(file.fd(), 0, std::as_bytes(std::span(bytes))), path));
  return file.Commit();
}

}  // namespace tessera
