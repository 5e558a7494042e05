// --verify finds nothing under a sound daemon, however pressed, and catches a faulty one.
#include <gmock/gmock.h>

#include "tests/support/daemon.h"
#include "tests/support/status.h"
#include "tests/tools/view/fixture.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

class VerifyTest : public ViewTest {
 protected:
  // 5 MiB of pages.
  void SetUp() override { ASSERT_OK(LabelledTexture(901, 707).Write(file_)); }

  Arguments On(const Daemon& daemon, Arguments arguments) const {
    arguments.insert(arguments.end(),
                     {file_, "--verify", "--size", "160x96", "--dir", daemon.address().dir});
    return arguments;
  }
  Outcome Fly(const Daemon& daemon) const {
    return View(On(daemon, {"--camera", "fly", "--frames", "60", "--frames-in-flight", "3"}));
  }

  std::string file_ = dir_ / "labelled.tsr";
};

TEST_F(VerifyTest, NoPixelIsWrongWithATinyPoolDelayedUploadsAndThreeFramesInFlight) {
  const Daemon daemon({"--budget", "256KiB", "--cooldown", "0", "--upload-delay-ms", "10"},
                      Daemon::Kind::kFaulty);
  const Outcome outcome = Fly(daemon);
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(Field(outcome, "frames"), 60);
  EXPECT_EQ(Field(outcome, "wrong_pixels"), 0);
  EXPECT_GT(Field(outcome, "checked_pixels"), 60 * 160 * 96 / 2);
  EXPECT_GT(Field(outcome, "coarse_pixels"), 0);
  EXPECT_GT(daemon.status().evictions(), 0);
}

TEST_F(VerifyTest, EveryPixelIsSharpOnceTheCameraRestsAndThePoolSuffices) {
  const Daemon daemon({"--budget", "16MiB"});
  for (const char* filter : {"bilinear", "trilinear"}) {
    const Outcome outcome =
        View(On(daemon, {"--camera", "fly", "--frames", "3", "--filter", filter}));
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(Field(outcome, "coarse_pixels"), 0);
  }
}

TEST_F(VerifyTest, EveryExactFrameIsSharp) {
  const Daemon daemon({"--budget", "16MiB", "--upload-delay-ms", "10"}, Daemon::Kind::kFaulty);
  const Outcome outcome = View(On(daemon, {"--camera", "fly", "--frames", "5", "--exact"}));
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(Field(outcome, "wrong_pixels"), 0);
  EXPECT_EQ(Field(outcome, "resting_frames"), 0);
}

TEST_F(VerifyTest, CatchesAMappingPublishedBeforeItsUpload) {
  const Daemon daemon({"--budget", "16MiB", "--publish-before-upload", "--upload-delay-ms", "300"},
                      Daemon::Kind::kFaulty);
  const Outcome outcome = Fly(daemon);
  EXPECT_NE(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("pixels differ from the source"));
  EXPECT_GT(Field(outcome, "wrong_pixels"), 0);
}

TEST_F(VerifyTest, CatchesASlotReusedTooEarly) {
  const Daemon daemon({"--budget", "256KiB", "--cooldown", "0", "--reuse-without-unmap"},
                      Daemon::Kind::kFaulty);
  const Outcome outcome = Fly(daemon);
  EXPECT_NE(outcome.exit_code, 0);
  EXPECT_GT(Field(outcome, "wrong_pixels"), 0);
}

TEST_F(VerifyTest, TwoProcessesWithTheSameViewUploadEachPageOnce) {
  const Daemon daemon({"--budget", "16MiB"});
  const Arguments command = Command(On(daemon, {"--frames", "10", "--bias", "-2"}));
  Program first(command, Environment());
  Program second(command, Environment());
  for (const Outcome& outcome : {first.Finish(), second.Finish()}) {
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_GT(Field(outcome, "mapped_pages"), 800);
    EXPECT_EQ(Field(outcome, "mapped_pages"), daemon.status().uploads());
  }
}

TEST_F(VerifyTest, Bc7Bc5AndBc4AreSampledInOneDraw) {
  for (const int layer : {0, 1, 2})
    Picture::Noise(300, 200, layer).SavePng(dir_ / (std::to_string(layer) + ".png"));
  file_ = Bake({dir_ / "0.png", dir_ / "1.png", dir_ / "2.png", "--usage", "color,normal,mask",
                "--format", "bc7-srgb,bc5,bc4"});
  const Daemon daemon({"--budget", "16MiB"});
  const Outcome outcome = View(On(daemon, {"--camera", "fly", "--frames", "4"}));
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(Field(outcome, "coarse_pixels"), 0);
  const v1::DaemonStatus status = daemon.status();
  std::vector<std::string> formats;
  for (const v1::AtlasStatus& atlas : status.atlases()) formats.push_back(atlas.format());
  EXPECT_THAT(formats, testing::IsSupersetOf({"bc7-srgb", "bc5", "bc4"}));
}

}  // namespace
}  // namespace tessera::test
