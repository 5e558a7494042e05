// OpenGL clients as processes of their own: through GLX, on lesser drivers, and under chaos.
#include <csignal>

#include "fmt/ranges.h"
#include "tests/opengl/fixture.h"
#include "tests/tools/load/run/fixture.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

// On Mesa's software drivers, which are all that a virtual X server has.
class Glx : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(labels_.Write(dir_ / "a.tsr"));
    ASSERT_TRUE(Eventually([&] { return server_.out().ends_with("\n"); })) << server_.err();
  }
  void TearDown() override {
    server_.process().Signal(SIGTERM);
    server_.Finish();
  }

  Outcome RunClient(const std::string& setting) const {
    return RunProgram({"../tests/bin/glx-client", dir_ / "a.tsr"},
                      {"DISPLAY=:" + std::to_string(std::stoi(server_.out())),
                       "TESSERA_DIR=" + daemon_.address().dir, setting});
  }

  const TempDir dir_;
  const LabelledTexture labels_{256, 256};
  const std::string middle_ = fmt::format("{}\n", fmt::join(labels_.Texel(0, 0, 131, 131), " "));
  const Daemon daemon_{{"--budget=8M", "--device=lavapipe"}};
  Program server_{{"Xvfb", "-displayfd", "1", "-screen", "0", "64x64x24", "-nolisten", "tcp"}};
};

TEST_F(Glx, ACProgramDrawsAnExactFrameWithOrWithoutBallots) {
  for (const std::string removed : {"", "-GL_ARB_shader_ballot"}) {
    const Outcome outcome = RunClient("MESA_EXTENSION_OVERRIDE=" + removed);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(outcome.out, middle_) << removed;
  }
}

TEST_F(Glx, AContextThatWillNotDoIsRefusedWithTheCause) {
  EXPECT_THAT(RunClient("MESA_GL_VERSION_OVERRIDE=3.0").err,
              HasSubstr("needs OpenGL 4.5, and the context is of version 3.0"));
  EXPECT_THAT(RunClient("MESA_EXTENSION_OVERRIDE=-GL_EXT_memory_object_fd").err,
              HasSubstr("lacks GL_EXT_memory_object_fd"));
}

class MixedClients : public LoadRun {
 protected:
  // Two of Vulkan's and two of OpenGL's, on one scene. The timeout leaves llvmpipe time to compile
  // a shader for each new atlas, also on a busy machine or under a sanitizer.
  Json RunChaos(std::string options) const {
    for (const std::string& option : OnTestGpu({"--lease=0.3"}))
      options += " --daemon-option=" + option;
    const Json report = Report(
        "--chaos --chaos-interval 0.3 --seconds 10 --clients 4 --opengl 2 --scenes shared "
        "--view 64 --texture-size 2048 --budget 2MiB --timeout 200 " +
        options);
    EXPECT_EQ(report["wrong_pages"], 0);
    EXPECT_GT(report["verified_pages"], 0);
    EXPECT_EQ(report["chaos"]["recovered_clients"], 4);
    EXPECT_EQ(report["daemon_after"]["busy_slots"], 0);
    return report;
  }
};

TEST_F(MixedClients, StreamUnderChaosWithNoWrongPage) {
  const Json report = RunChaos("--render");
  for (const char* event : {"client_kills", "budget_changes", "daemon_kills"})
    EXPECT_GT(report["chaos"][event], 0) << event;
}

TEST_F(MixedClients, FinishExactFramesUnderChaos) {
  EXPECT_GT(RunChaos("--exact")["exact"]["frames"], 0);
}

}  // namespace
}  // namespace tessera::test
