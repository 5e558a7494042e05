// tesserad-per-gpu, with stand-ins for vulkaninfo and the daemon, on as bare a system as a
// container.
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>

#include "tests/support/daemon.h"
#include "tests/support/programs.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class PerGpu : public testing::Test {
 protected:
  PerGpu() {
    for (const std::string tool : {"awk", "bash", "sleep", "sort"})
      fs::create_symlink("/usr/bin/" + tool, dir_ / tool);
    // Leaves its process id and its arguments in a file that is named as its folder.
    WriteScript("tesserad", R"(echo "$$ $*" >"${!#}"; exec sleep 120)");
    WriteScript("vulkaninfo", R"(printf 'deviceType = PHYSICAL_DEVICE_TYPE_%s\ndeviceUUID = %s\n' \
                                   DISCRETE_GPU a CPU c INTEGRATED_GPU b DISCRETE_GPU a)");
  }

  void WriteScript(const std::string& name, const std::string& text) const {
    WriteFile(dir_ / name, "#!/usr/bin/env bash\n" + text + "\n");
    fs::permissions(dir_ / name, fs::perms::owner_all);
  }

  Program Start() const {
    return Program({"/usr/bin/bash", SourcePath("deploy/tesserad-per-gpu"), "--budget", "1G"},
                   {"PATH=" + dir_.path(), "TESSERA_DIR=" + dir_.path()});
  }

  // Waits for the device's daemon to start. 0 if it does not.
  pid_t DaemonOf(const std::string& device) const {
    const std::string path = dir_ / device;
    if (!Eventually([&] { return fs::exists(path) && !fs::is_empty(path); })) return 0;
    EXPECT_THAT(ReadFile(path), HasSubstr(" --budget 1G --device " + device + " --dir " + path));
    return std::stoi(ReadFile(path));
  }

  static constexpr std::chrono::seconds kPatience{30};
  const TempDir dir_;
};

TEST_F(PerGpu, StartsADaemonForEachGpuAndStopsThemAtSigterm) {
  Program script = Start();
  const std::vector daemons = {DaemonOf("a"), DaemonOf("b")};
  script.process().Signal(SIGTERM);
  EXPECT_EQ(script.process().WaitFor(kPatience), 0);
  for (const pid_t daemon : daemons) EXPECT_NE(kill(daemon, 0), 0);
  EXPECT_FALSE(fs::exists(dir_ / "c"));
}

TEST_F(PerGpu, StopsTheOthersAndFailsWhenOneDaemonDies) {
  Program script = Start();
  const pid_t victim = DaemonOf("a");
  const pid_t other = DaemonOf("b");
  ASSERT_GT(victim, 0);
  ASSERT_EQ(kill(victim, SIGKILL), 0);
  EXPECT_EQ(script.process().WaitFor(kPatience), 128 + SIGKILL);
  EXPECT_NE(kill(other, 0), 0);
}

TEST_F(PerGpu, TellsNoGpuFromNoVulkaninfo) {
  WriteScript("vulkaninfo", "exit 1");
  const Outcome no_gpu = Start().Finish();
  EXPECT_EQ(no_gpu.exit_code, 1);
  EXPECT_THAT(no_gpu.err, HasSubstr("lists no GPU"));

  fs::remove(dir_ / "vulkaninfo");
  const Outcome no_tool = Start().Finish();
  EXPECT_EQ(no_tool.exit_code, 1);
  EXPECT_THAT(no_tool.err, HasSubstr("vulkan-tools"));
}

}  // namespace
}  // namespace tessera::test
