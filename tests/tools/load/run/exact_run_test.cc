// `tessera-load run` with exact clients, and its search for stuck ones.
#include <algorithm>
#include <array>

#include "tests/tools/load/run/fixture.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

TEST_F(LoadRun, EightExactClientsThatEachNeedNineTenthsOfThePoolAllFinish) {
  const std::string options =
      "--exact --pool-share 0.9 --view 256 --texture-size 2048 --frames 5 --depth 3 --clients ";
  const Json alone = Report(options + "1");
  EXPECT_EQ(alone["exact"]["most_renders"], 4);

  const Json together = Report(options + "8");
  EXPECT_EQ(together["wrong_pages"], 0);
  EXPECT_GT(together["verified_pages"], 8 * 5 * 200);
  EXPECT_GT(together["exact"]["longest_frame_ms"], 0);
  EXPECT_LE(together["exact"]["most_renders"], 2 * 4);
  ASSERT_EQ(together["clients"].size(), 8U);
  for (const Json& client : together["clients"]) EXPECT_EQ(client["exact"]["frames"], 5);
}

TEST_F(LoadRun, ExactFramesUnderWayAtTheEndKeepTheirProducer) {
  const Outcome outcome =
      Try("--pattern still,exact-random:2 --source producer --scenes shared --view 64 "
          "--texture-size 2048 --seconds 0.5");
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("renders each"), HasSubstr("0 timed out"),
                                          HasSubstr("2 exact-random")));
}

TEST_F(LoadRun, AFrameThatIsCalledExactBeforeItsPagesAreThereFailsTheRun) {
  const Daemon daemon({"--budget", "8MiB", "--upload-delay-ms", "2000", "--publish-before-upload"},
                      Daemon::Kind::kFaulty);
  const Outcome outcome =
      Try("--json --exact --clients 1 --view 32 --texture-size 1024 --frames 5", &daemon);
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("is called exact, but shows"));
  EXPECT_GT(Json::parse(outcome.out)["exact"]["falsely_exact_frames"], 0);
}

TEST_F(LoadRun, AnExactFrameThatTimesOutFailsTheRun) {
  const Daemon daemon({"--budget", "8MiB", "--upload-delay-ms", "4000"}, Daemon::Kind::kFaulty);
  const Outcome outcome = Try(
      "--json --exact --clients 1 --view 32 --texture-size 1024 --frames 5 --timeout 0.3", &daemon);
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("1 clients were stuck"));
  EXPECT_EQ(Json::parse(outcome.out)["exact"]["timeouts"], 1);
}

TEST_F(LoadRun, ChaosEndsAtAClientThatDrawsFramesButGetsNoPages) {
  const Daemon daemon({"--budget", "64MiB", "--upload-delay-ms", "4000"}, Daemon::Kind::kFaulty);
  const Outcome outcome =
      Try("--json --chaos --pattern still:1 --source file --view 32 --texture-size 1024 "
          "--seconds 600 --timeout 1 --whole 0",
          &daemon);
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("client 0: no progress"));
  const Json report = Json::parse(outcome.out);
  EXPECT_EQ(report["chaos"]["stuck_clients"], 1);
  EXPECT_GT(report["frames"], 0);
}

TEST_F(LoadRun, ChaosStrikesInsideExactFramesAndStallsASourceAmongManyFormats) {
  const std::array events = {"kills_in_exact_frame", "freezes_in_exact_frame", "stalled_pages"};
  Json report;
  const auto happened = [&report](const char* event) { return report["chaos"][event] > 0; };
  // On a busy machine, a short run may end before a client gets to its mishap.
  for (const char* pace :
       {"--chaos-interval 0.3 --seconds 10", "--chaos-interval 1 --seconds 60"}) {
    report = Report(
        "--chaos --mixed-shapes --pattern exact-random,random,exact-random,exact-random "
        "--source producer --textures 10 --view 64 --texture-size 512 " +
        std::string(pace));
    EXPECT_EQ(report["wrong_pages"], 0);
    EXPECT_EQ(report["chaos"]["recovered_clients"], 4);
    if (std::ranges::all_of(events, happened)) break;
  }
  EXPECT_GT(report["exact"]["frames"], 0);
  for (const char* event : events) EXPECT_TRUE(happened(event)) << event;
}

}  // namespace
}  // namespace tessera::test
