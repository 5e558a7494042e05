#ifndef TESSERA_TOOLS_INSPECT_PRIVATE_DAEMON_H_
#define TESSERA_TOOLS_INSPECT_PRIVATE_DAEMON_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/subprocess.h"
#include "tools/inspect/inspector_client.h"

namespace tessera {

// Waits until the daemon that `process` is answers in `dir`.
Result<InspectorClient> AwaitDaemon(Subprocess& process, const std::string& dir);

// A tesserad in a temporary folder, for one tool's use. Both go with this object.
class PrivateDaemon {
 public:
  static Result<std::unique_ptr<PrivateDaemon>> Start(const std::vector<std::string>& options);
  ~PrivateDaemon();

  DaemonAddress address() const { return {dir_}; }
  const InspectorClient& inspector() const { return inspector_; }
  Subprocess& process() { return *process_; }

  // Fails if the daemon did.
  Status Stop();
  // As after a crash: the next one finds the dead one's sockets.
  Status KillAndRestart(std::chrono::milliseconds downtime);

 private:
  PrivateDaemon() = default;
  Status Launch();

  std::string dir_;
  std::vector<std::string> arguments_;
  std::optional<Subprocess> process_;
  InspectorClient inspector_;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_INSPECT_PRIVATE_DAEMON_H_
