#include "server/self_test.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "common/base/command_output.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "common/vulkan/shared_objects.h"
#include "server/gpu/gpu.h"

namespace tessera {
namespace {

Status CheckDevice(const Config& config) {
  ASSIGN_OR_RETURN(const Gpu gpu, Gpu::Open(config.device, config.host_import));
  std::printf("%s has the features that Tessera needs, and %s staging memory\n",
              Printable(gpu.device().physical().name()).c_str(),
              gpu.imports_host_memory() ? "imports" : "copies from");
  for (const Format format : {Format::kBc7, Format::kRgba8}) {
    const Result<SharedObject<VkImage>> atlas = MakeAtlas(gpu.api(), {{format, 136}, 1, 4});
    RETURN_IF_ERROR(Annotate(atlas.ok() ? atlas->Export(gpu.api()).status() : atlas.status(),
                             "the driver cannot share an image between processes"));
  }
  std::fflush(stdout);
  return OkStatus();
}

}  // namespace

Status RunSelfTest(const Config& config) {
  RETURN_IF_ERROR(CheckDevice(config));
  // Views that keep moving through a small pool, so that slots are rewritten all the time.
  std::vector<std::string> command = {SiblingProgram("tessera-load"),
                                      "run",
                                      "--json",
                                      "--verify",
                                      "--clients=2",
                                      "--pattern=fly-through",
                                      "--view=64",
                                      "--source=mixed",
                                      "--texture-size=4096",
                                      "--budget=8MiB",
                                      "--seconds=2"};
  if (!config.device.empty()) command.push_back("--daemon-option=--device=" + config.device);
  if (!config.host_import) command.emplace_back("--daemon-option=--no-host-import");
  ASSIGN_OR_RETURN(const CommandOutput run, RunForOutput(command));
  const nlohmann::json report = nlohmann::json::parse(run.text, nullptr, false);
  if (!report.is_object())
    return InternalError("client processes could not use the daemon, for the reason above");
  const uint64_t checked = report.at("verified_pages");
  const uint64_t wrong = report.at("wrong_pages");
  const uint64_t uploads = report.at("results").at("Committed");
  std::printf("two processes sampled %lu pages beside %lu uploads, and %lu were wrong\n", checked,
              uploads, wrong);
  if (wrong > 0)
    return DataLossError(
        "on this driver, a process does not see rightly what another copies into a shared image");
  if (run.exit_code != 0 || checked == 0 || uploads == 0)
    return InternalError("the test did not run to its end");
  std::puts("self-test passed");
  return OkStatus();
}

}  // namespace tessera
