// The viewer's window, on an X server of the test's own, with xdotool as the user.
#include <gmock/gmock.h>

#include <csignal>

#include "absl/strings/ascii.h"
#include "tests/support/daemon.h"
#include "tests/support/status.h"
#include "tests/tools/view/fixture.h"

namespace tessera::test {
namespace {

class WindowTest : public ViewTest {
 protected:
  void SetUp() override {
    ASSERT_OK(LabelledTexture(1024, 1024).Write(file_));
    ASSERT_TRUE(Eventually([this] { return server_.out().ends_with('\n'); })) << server_.err();
    environment_.push_back("DISPLAY=:" + std::string(absl::StripAsciiWhitespace(server_.out())));
  }
  void TearDown() override {
    server_.process().Signal(SIGTERM);
    server_.Finish();
  }

  Outcome User(Arguments arguments) const {
    arguments.insert(arguments.begin(), "xdotool");
    return RunProgram(arguments, environment_);
  }

  std::string file_ = dir_ / "labelled.tsr";
  Program server_{{"Xvfb", "-displayfd", "1", "-screen", "0", "400x300x24", "-nolisten", "tcp"}};
  Arguments environment_ = Environment();
};

TEST_F(WindowTest, FollowsResizingTheWheelAndKeysWithNoWrongPixel) {
  const Daemon daemon({"--budget", "16MiB"});
  Program viewer({"tessera-view", file_, "--size", "64x64", "--verify", "--json", "--dir",
                  daemon.address().dir, "--screenshot", dir_ / "last.png"},
                 environment_);
  const auto wants = [&](const std::function<bool(uint64_t)>& pages) {
    return Eventually([&] {
      const v1::DaemonStatus status = daemon.status();
      return status.clients_size() == 1 && pages(status.clients(0).wanted_pages());
    });
  };
  // The tail has five pages. 64 pixels a side need 4 + 1 more, and 256 need 64 + 16 + 4 + 1.
  ASSERT_TRUE(wants([](uint64_t pages) { return pages >= 10; })) << viewer.err();
  const std::string window(
      absl::StripAsciiWhitespace(User({"search", "--name", "labelled.tsr - Tessera"}).out));
  User({"windowsize", window, "256", "200"});
  EXPECT_TRUE(wants([](uint64_t pages) { return pages >= 85; }));
  User({"mousemove", "--window", window, "20", "20", "click", "--repeat", "30", "--delay", "1",
        "4"});
  EXPECT_TRUE(wants([](uint64_t pages) { return pages < 40; }));
  User({"windowfocus", window, "key", "3", "key", "Escape"});

  ASSERT_EQ(viewer.process().WaitFor(std::chrono::seconds(60)), 0) << viewer.err();
  EXPECT_EQ(Field(viewer.Finish(), "wrong_pixels"), 0);
  const Picture last = Picture::Load(dir_ / "last.png");
  EXPECT_EQ(last.width, 256);
  EXPECT_EQ(last.height, 200);
  EXPECT_THAT(last.At(100, 100), testing::ElementsAre(testing::Gt(100), 0, 0, testing::_));
}

TEST_F(WindowTest, ShowsExactFramesAndStopsAfterSoMany) {
  const Outcome outcome = RunProgram({"tessera-view", file_, "--size", "64x64", "--camera", "fly",
                                      "--exact", "--verify", "--frames", "3", "--json"},
                                     environment_);
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(Field(outcome, "frames"), 3);
}

TEST_F(WindowTest, WithoutADisplayItPointsToHeadless) {
  environment_.back() = "DISPLAY=";
  const Outcome outcome = RunProgram({"tessera-view", file_}, environment_);
  EXPECT_NE(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, testing::HasSubstr("--headless"));
}

}  // namespace
}  // namespace tessera::test
