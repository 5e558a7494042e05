#include "common/ipc/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/interprocess/mapped_region.hpp>

#include "common/base/status.h"

namespace tessera {
namespace {

namespace ipc = boost::interprocess;

struct MappableFd {
  ipc::mapping_handle_t get_mapping_handle() const { return {fd, false}; }
  int fd;
};

}  // namespace

Result<SharedMemory> SharedMemory::Create(const char* name, size_t bytes) {
  UniqueFd fd(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd.valid() || ftruncate(fd.get(), bytes) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return ErrnoError("cannot create shared memory");
  }
  return Map(std::move(fd), bytes);
}

Result<SharedMemory> SharedMemory::Map(UniqueFd fd, size_t bytes) {
  // Reserves more addresses than needed, and maps over the aligned part of them.
  const size_t reserved = bytes + kAlignment;
  void* const reservation = mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reservation == MAP_FAILED) return ErrnoError("cannot map shared memory");
  const size_t before = -reinterpret_cast<uintptr_t>(reservation) % kAlignment;
  std::byte* const start = static_cast<std::byte*>(reservation) + before;
  SharedMemory memory;
  try {
    memory.mapping_ = std::make_shared<ipc::mapped_region>(MappableFd{fd.get()}, ipc::read_write, 0,
                                                           bytes, start, MAP_FIXED);
  } catch (const ipc::interprocess_exception& error) {
    munmap(reservation, reserved);
    return InternalError(std::string("cannot map shared memory: ") + error.what());
  }
  if (before > 0) munmap(reservation, before);
  munmap(start + bytes, kAlignment - before);
  memory.fd_ = std::move(fd);
  memory.bytes_ = {start, bytes};
  return memory;
}

}  // namespace tessera
