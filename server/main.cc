#include "common/status.h"
#include "server/daemon.h"
#include "server/options.h"

int main(int argc, char** argv) {
  tessera::CommandLine command_line(
      "tesserad", "Keeps the pages that render processes need in one shared pool on the GPU.");
  tessera::DaemonOptions options(command_line.root());
  return command_line.Run(argc, argv, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(tessera::Config config, options.Finish());
    return tessera::RunDaemon(std::move(config));
  });
}
