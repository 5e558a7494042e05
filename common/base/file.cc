#include "common/base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/status.h"

namespace tessera {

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
