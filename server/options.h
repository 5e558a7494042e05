#ifndef TESSERA_SERVER_OPTIONS_H_
#define TESSERA_SERVER_OPTIONS_H_

#include "absl/status/status.h"
#include "common/command_line.h"
#include "server/config.h"

namespace tessera {

// tesserad's command line. Each option is also a key of the configuration file.
class DaemonOptions {
 public:
  explicit DaemonOptions(const Command& command);

  // After parsing.
  absl::StatusOr<Config> Finish();

 private:
  absl::Status CheckSizes() const;

  Command command_;
  std::string config_path_;
  Config config_;
  double lease_seconds_;
  double cooldown_seconds_;
  double idle_seconds_;
  double unused_seconds_ = 0;
  bool no_host_import_ = false;
  std::string log_level_ = "info";
  std::optional<Command::Option> budget_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_OPTIONS_H_
