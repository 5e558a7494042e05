// tesserad with switches that make it misbehave, so that tests can show their checks failing.
#include "common/base/status.h"
#include "server/config/options.h"
#include "server/daemon.h"

int main(int argc, char** argv) {
  tessera::CommandLine command_line("faulty-tesserad", "A tesserad for tests.");
  const tessera::Command command = command_line.root();
  tessera::DaemonOptions options(command);
  tessera::Faults faults;
  uint32_t delay_ms = 0;
  command.Add("--upload-delay-ms", delay_ms, "Hold each upload back");
  command.Add("--publish-before-upload", faults.publish_before_upload,
              "Commit when an upload is queued");
  command.Add("--reuse-without-unmap", faults.reuse_without_unmap,
              "Reuse slots that clients still map");
  command.AddSize("--device-memory", faults.device_memory_bytes, "Fail allocations beyond this");
  command.AddSize("--lose-device-after", faults.lose_device_after_uploads,
                  "Lose the device after so many uploads");
  return command_line.Run(argc, argv, [&]() -> tessera::Status {
    ASSIGN_OR_RETURN(tessera::Config config, options.Finish());
    config.faults = faults;
    config.faults.upload_delay = std::chrono::milliseconds(delay_ms);
    return tessera::RunDaemon(std::move(config));
  });
}
