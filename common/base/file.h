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

// A file that ends early is a DataLoss error.
Status ReadAt(int fd, uint64_t offset, std::span<std::byte> into);
Status WriteAt(int fd, uint64_t offset, std::span<const std::byte> bytes);

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_FILE_H_
