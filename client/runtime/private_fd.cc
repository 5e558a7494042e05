#include "client/runtime/private_fd.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "common/base/status.h"

namespace tessera {
namespace {

std::atomic<uint64_t> generation = 0;

struct OpenFds {
  std::mutex mutex;
  std::vector<int> fds;
};

// Never destroyed, since threads of the library may run while the process exits.
OpenFds& open_fds = *new OpenFds();

void CloseInChild() {
  for (const int fd : open_fds.fds) close(fd);
  open_fds.fds.clear();
  ++generation;
  open_fds.mutex.unlock();
}

[[maybe_unused]] const int kRegistered =
    pthread_atfork([] { open_fds.mutex.lock(); }, [] { open_fds.mutex.unlock(); }, CloseInChild);

}  // namespace

Result<PrivateFd> PrivateFd::Open(const std::function<Result<UniqueFd>()>& open) {
  PrivateFd opened;
  const std::lock_guard lock(open_fds.mutex);
  ASSIGN_OR_RETURN(opened.fd_, open());
  open_fds.fds.push_back(opened.get());
  return opened;
}

PrivateFd::~PrivateFd() {
  if (!fd_.valid()) return;
  const std::lock_guard lock(open_fds.mutex);
  std::erase(open_fds.fds, get());
  fd_ = UniqueFd();
}

uint64_t ForkGeneration() { return generation.load(std::memory_order_relaxed); }

}  // namespace tessera
