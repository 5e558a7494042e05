#ifndef TESSERA_SERVER_CONFIG_OPTIONS_H_
#define TESSERA_SERVER_CONFIG_OPTIONS_H_

#include "common/base/command_line.h"
#include "common/base/status.h"
#include "server/config/config.h"

namespace tessera {

// tesserad's command line. Each option is also a key of the configuration file.
class DaemonOptions {
 public:
  explicit DaemonOptions(const Command& command);

  // After parsing.
  Result<Config> Finish();

 private:
  Status CheckSizes() const;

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

#endif  // TESSERA_SERVER_CONFIG_OPTIONS_H_
