#include "common/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/base/status.h"

namespace tessera {
namespace {

Result<FileVersion> Examine(int fd, const char* path, int flags) {
  struct statx facts{};
  if (statx(fd, path, flags, STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME, &facts) != 0)
    return ErrnoError("cannot examine the file");
  if (!S_ISREG(facts.stx_mode)) return InvalidArgumentError("not a regular file");
  return FileVersion{
      makedev(facts.stx_dev_major, facts.stx_dev_minor), facts.stx_ino, facts.stx_size,
      static_cast<int64_t>(static_cast<uint64_t>(facts.stx_mtime.tv_sec) * 1'000'000'000 +
                           facts.stx_mtime.tv_nsec)};
}

}  // namespace

UniqueFd::~UniqueFd() {
  if (valid()) close(fd_);
}

Result<UniqueFd> OpenForReading(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!fd.valid()) return ErrnoError("cannot open " + path);
  return fd;
}

Result<UniqueFd> Duplicate(int fd) {
  UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy.valid()) return ErrnoError("cannot duplicate a file descriptor");
  return copy;
}

Result<FileVersion> VersionOf(int fd) {
  return Examine(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC);
}

Result<FileVersion> VersionAt(const std::string& path) {
  return Examine(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC);
}

Status ReadAt(int fd, uint64_t offset, std::span<std::byte> into) {
  while (!into.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(fd, into.data(), into.size(), offset));
    if (count < 0) return ErrnoError("cannot read");
    if (count == 0) return DataLossError("the file is truncated");
    into = into.subspan(count);
    offset += count;
  }
  return OkStatus();
}

Status WriteAt(int fd, uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(fd, bytes.data(), bytes.size(), offset));
    if (count < 0) return ErrnoError("cannot write");
    bytes = bytes.subspan(count);
    offset += count;
  }
  return OkStatus();
}

}  // namespace tessera
