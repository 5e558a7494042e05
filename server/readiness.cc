#include "server/readiness.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>
#include <string_view>

#include "common/base/file.h"
#include "common/base/status.h"
#include "server/log.h"

namespace tessera {

// The protocol is one datagram, which is not worth a dependency on libsystemd.
void TellServiceManagerReady() {
  const char* name = std::getenv("NOTIFY_SOCKET");
  if (name == nullptr || *name == '\0') return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = std::string_view(name).copy(address.sun_path, sizeof address.sun_path);
  if (address.sun_path[0] == '@') address.sun_path[0] = '\0';  // The abstract namespace.
  constexpr std::string_view kMessage = "READY=1";
  const UniqueFd fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (sendto(fd.get(), kMessage.data(), kMessage.size(), 0,
             reinterpret_cast<const sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + length) < 0) {
    LogWarning(std::string(ErrnoError("cannot notify the service manager").message()));
  }
}

}  // namespace tessera
