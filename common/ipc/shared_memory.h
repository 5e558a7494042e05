#ifndef TESSERA_COMMON_IPC_SHARED_MEMORY_H_
#define TESSERA_COMMON_IPC_SHARED_MEMORY_H_

#include <cstddef>
#include <memory>
#include <span>

#include "common/base/file.h"
#include "common/base/status.h"

namespace tessera {

// A mapped memfd whose size is sealed, so that no peer can cause a SIGBUS. Its bytes can still
// change at any time.
class SharedMemory {
 public:
  // What Vulkan drivers may ask of a host import's address and size.
  static constexpr size_t kAlignment = 64 << 10;

  static Result<SharedMemory> Create(const char* name, size_t bytes);
  static Result<SharedMemory> Map(UniqueFd fd, size_t bytes);

  int fd() const { return fd_.get(); }
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  UniqueFd fd_;
  std::shared_ptr<void> mapping_;
  std::span<std::byte> bytes_;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_IPC_SHARED_MEMORY_H_
