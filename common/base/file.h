// File descriptors and whole reads and writes.
#ifndef TESSERA_COMMON_BASE_FILE_H_
#define TESSERA_COMMON_BASE_FILE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "common/base/status.h"

namespace tessera {

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.Release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// Never waits, not even for a named pipe.
Result<UniqueFd> OpenForReading(const std::string& path);
Result<UniqueFd> Duplicate(int fd);

// Tells a file from every other, and from its own earlier versions.
struct FileVersion {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t bytes = 0;
  int64_t modified_ns = 0;

  auto operator<=>(const FileVersion&) const = default;
};

// Both fail for anything but a regular file. The first takes what the kernel knows already; the
// second asks the server of a network mount.
Result<FileVersion> VersionOf(int fd);
Result<FileVersion> VersionAt(const std::string& path);

// A file that ends early is a DataLoss error.
Status ReadAt(int fd, uint64_t offset, std::span<std::byte> into);
Status WriteAt(int fd, uint64_t offset, std::span<const std::byte> bytes);

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_FILE_H_
