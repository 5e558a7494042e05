#include "server/session/receive_meter.h"

#include <dlfcn.h>
#include <sys/socket.h>

#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "common/ipc/wire.h"

namespace tessera {
namespace {

// Up to here, a message that is too large gets gRPC's own status, which gives its size.
constexpr size_t kMostBytes = size_t{4} * kMaxClientMessageBytes;
// Shorter reads are flow control and the Inspector's requests, of which there may be any number.
constexpr ssize_t kLeastMeteredRead = 2048;

struct Meters {
  std::mutex mutex;
  absl::flat_hash_map<int, size_t> bytes;  // By fd.
};

// Never destroyed, since gRPC's threads outlive main().
Meters& TheMeters() {
  static auto* const kMeters = new Meters;
  return *kMeters;
}

bool Exceeds(int fd, size_t more_bytes) {
  const std::lock_guard lock(TheMeters().mutex);
  const auto meter = TheMeters().bytes.find(fd);
  return meter != TheMeters().bytes.end() && (meter->second += more_bytes) > kMostBytes;
}

}  // namespace

void ResetReceiveMeter(int fd) {
  const std::lock_guard lock(TheMeters().mutex);
  TheMeters().bytes[fd] = 0;
}

}  // namespace tessera

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] ssize_t recvmsg(int fd, msghdr* message, int flags) {
  static const auto kReal = reinterpret_cast<decltype(&recvmsg)>(dlsym(RTLD_NEXT, "recvmsg"));
  const ssize_t bytes = kReal(fd, message, flags);
  // As if the client had closed it.
  return bytes >= tessera::kLeastMeteredRead && tessera::Exceeds(fd, bytes) ? 0 : bytes;
}
