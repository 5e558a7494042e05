// tesserad with a lower limit on each client's textures than the library's own.
#include "common/base/status.h"
#include "server/config/options.h"
#include "server/daemon.h"

int main(int argc, char** argv) {
  tessera::CommandLine command_line("limited-tesserad", "A tesserad for tests.");
  const tessera::Command command = command_line.root();
  tessera::DaemonOptions options(command);
  uint32_t max_textures = 0;
  command.Add("--max-textures", max_textures, "For each client");
  return command_line.Run(argc, argv, [&]() -> tessera::Status {
    ASSIGN_OR_RETURN(tessera::Config config, options.Finish());
    config.max_textures = max_textures;
    return tessera::RunDaemon(std::move(config));
  });
}
