// `tessera-load run` and `tesserad --record-trace`, as users run them.
#include <csignal>
#include <filesystem>

#include "common/format/trace.h"
#include "tests/support/daemon.h"
#include "tests/support/renderer.h"
#include "tests/support/status.h"
#include "tests/tools/load/run/fixture.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

TEST_F(LoadRun, EveryPatternStreamsRightPagesFromFilesAndProducersUnderPressure) {
  const Json report = Report(
      "--pattern locality,loop,fly-through,teleport,random,flood --source mixed --scenes 3 "
      "--format bc7,bc1 --texture-size 1000 --textures 2 --view 64 --period 10 --frames 30 "
      "--budget 2MiB --verify");
  EXPECT_EQ(report["private_daemon"], true);
  EXPECT_EQ(report["wrong_pages"], 0);
  EXPECT_GT(report["pages_per_second"], 0);
  EXPECT_GT(report["evictions"], 0);
  EXPECT_EQ(report["results"].size(), 8U);
  ASSERT_EQ(report["clients"].size(), 6U);
  for (const Json& client : report["clients"]) {
    EXPECT_EQ(client["frames"], 30);
    EXPECT_GT(client["verified_pages"], 0);
  }
}

TEST_F(LoadRun, CountsWhatATraceAsksOfTheRunningDaemon) {
  const Daemon daemon({"--budget", "16MiB"});
  WriteFile(dir_ / "trace", "0 0 +0/0/0 +0/7/3\n1 0 -0/0/0 +0/1/0\n2 0 +0/2/0 -0/7/3\n");
  const std::string options = "--trace " + dir_ / "trace" + " --frames 3 --clients 2";
  const Json report = Report(options, &daemon);
  EXPECT_EQ(report["private_daemon"], false);
  EXPECT_EQ(report["requests"], 8);
  EXPECT_EQ(report["delivered"], 8);
  EXPECT_EQ(report["latency_ms"]["count"], 8);
  EXPECT_EQ(report["uploads"], 8);
  EXPECT_EQ(report["upload_amplification"], 1);
  EXPECT_EQ(Report(options, &daemon)["uploads"], 8) << "the first run left its pages cached";
  EXPECT_EQ(daemon.status().uploads(), 16U);
}

TEST_F(LoadRun, ClientsOfOneSceneShareItsUploads) {
  const std::string options = "--pattern loop --texture-size 1024 --same-camera --frames 40 ";
  const Json one = Report(options + "--clients 1");
  EXPECT_EQ(one["displaced"], 0);
  EXPECT_EQ(Report(options + "--clients 4 --scenes shared")["uploads"], one["uploads"]);
  EXPECT_EQ(Report(options + "--clients 2")["uploads"], 2 * one["uploads"].get<int>());
}

TEST_F(LoadRun, ReplaysASharedTrace) {
  SKIP_WITHOUT_SHARED_DATA();
  const Json report = Report("--trace " + SharedPath("traces/convoy.trace.gz") +
                             " --frames 50 --budget 16MiB --verify");
  EXPECT_EQ(report["clients"].size(), 3U);
  EXPECT_EQ(report["delivered"], report["requests"]);
  EXPECT_GT(report["verified_pages"], 0);
  EXPECT_EQ(report["wrong_pages"], 0);
}

TEST_F(LoadRun, VerifyCatchesADaemonThatPublishesTooEarlyOrReusesMappedSlots) {
  // An early page shows only while its upload is held back, which must outlast a slow frame.
  for (const auto& [fault, delay_ms] :
       {std::pair("--publish-before-upload", "500"), std::pair("--reuse-without-unmap", "30")}) {
    SCOPED_TRACE(fault);
    const Daemon daemon({"--budget", "512KiB", "--upload-delay-ms", delay_ms, fault},
                        Daemon::Kind::kFaulty);
    const std::string options =
        "--json --verify --clients 1 --pattern random --view 64 --texture-size 2048 --fps 60 ";
    Outcome outcome = Try(options + "--frames 90", &daemon);
    // On a busy machine, so few frames may all miss the fault.
    if (outcome.exit_code == 0) outcome = Try(options + "--frames 900", &daemon);
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr("sampled pages were wrong"));
    EXPECT_GT(Json::parse(outcome.out)["wrong_pages"], 0);
  }
}

TEST_F(LoadRun, TheScenarioRendersThroughAStartAndATeleport) {
  const Json report = Report(
      "--scenario teleport --clients 2 --view 32 --texture-size 1024 --period 90 --frames 180");
  EXPECT_EQ(report["wrong_pages"], 0);
  for (const Json& client : report["clients"]) {
    const int recoveries = client["full_detail_after_start_ms"]["count"].get<int>() +
                           client["full_detail_after_teleport_ms"]["count"].get<int>();
    // A busy machine may miss one.
    EXPECT_GT(recoveries, 0);
    EXPECT_EQ(recoveries + client["full_detail_missed"].get<int>(), 2);
    EXPECT_EQ(client["frame_ms"]["count"], 180);
    EXPECT_GT(client["device_bytes"], 0);
    EXPECT_GT(client["host_bytes"], 0);
  }
}

TEST_F(LoadRun, ChaosShowsNoWrongPageAndEveryClientRecovers) {
  const Json report = Report(
      "--chaos --render --chaos-interval 0.2 --seconds 5 --clients 4 --view 64 --texture-size 2048 "
      "--budget 2MiB --daemon-option=--lease=0.3");
  EXPECT_EQ(report["wrong_pages"], 0);
  EXPECT_GT(report["verified_pages"], 0);
  for (const char* event : {"client_kills", "budget_changes", "invalidations", "daemon_kills"})
    EXPECT_GT(report["chaos"][event], 0) << event;
  EXPECT_EQ(report["chaos"]["recovered_clients"], 4);
  EXPECT_EQ(report["daemon_after"]["clients"], 0);
  EXPECT_EQ(report["daemon_after"]["busy_slots"], 0);
}

TEST_F(LoadRun, ChaosShowsNoWrongWholeTextureInEitherApi) {
  const Json report = Report(
      "--chaos --chaos-interval 0.2 --seconds 6 --clients 4 --opengl 1 --view 64 "
      "--texture-size 1024 --whole 3 --budget 10MiB --daemon-option=--lease=0.3");
  EXPECT_EQ(report["wrong_whole_mips"], 0);
  EXPECT_GT(report["whole_opens"], report["whole_uploads"]);
  for (const Json& client : report["clients"]) EXPECT_GT(client["verified_whole_mips"], 0);
  EXPECT_EQ(report["chaos"]["recovered_clients"], 4);
}

TEST_F(LoadRun, AnInterruptedChaosRunLeavesTheRunningDaemonAsItWas) {
  const Daemon daemon({"--budget", "8MiB"});
  Program run(
      Arguments("--chaos --chaos-interval 0.05 --seconds 600 --clients 2 --texture-size 256"),
      Environment(&daemon));
  ASSERT_TRUE(Eventually([&] { return daemon.status().budget_bytes() != 8 << 20; }));
  run.process().Signal(SIGINT);
  EXPECT_EQ(run.Finish().err, "tessera-load: interrupted\n");
  EXPECT_EQ(daemon.status().budget_bytes(), 8U << 20);
  EXPECT_TRUE(Eventually([&] { return daemon.status().clients().empty(); }));
  EXPECT_TRUE(std::filesystem::is_empty(scratch_.path()));
}

TEST_F(LoadRun, PrintsAReportForPeople) {
  const Outcome outcome = Try("--pattern still:1 --texture-size 256 --frames 5");
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("pages/s"), HasSubstr("UploadFailed 0"),
                                          HasSubstr("not looked for"), HasSubstr("0 still")));
}

TEST_F(LoadRun, BadOptionsGetOneLineThatNamesTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--pattern spiral", "no pattern \"spiral\""},
      {"--pattern loop:x", "NAME[:COUNT][@FPS]"},
      {"--format bc9", "no format \"bc9\""},
      {"--scenes some", "--scenes takes"},
      {"--trace " + dir_ / "absent", "absent"},
      {"--trace a --pattern loop", "not both"},
      {"--pool-share 0.9 --budget 8MiB", "not both"},
      {"--mixed-shapes --format bc1", "not both"},
      {"--exact --view 64 --texture-size 1024 --pool-share 2 --frames 1", "needs a budget of"},
      {"--dir " + dir_ / "elsewhere", "elsewhere"},
      {"--texture-size 1048576", "--source producer"}};
  for (const auto& [options, cause] : cases) {
    const Outcome outcome = Try(options);
    EXPECT_EQ(outcome.exit_code, 1) << options;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
}

TEST_F(LoadRun, ARecordedTraceHasEveryRequestAndReplays) {
  const std::string trace = dir_ / "recorded.gz";
  const Json live = Report(
      "--pattern loop:3 --scenes 2 --texture-size 1024 --frames 30 --budget 16MiB "
      "--daemon-option=--record-trace=" +
      trace);
  const Trace recorded = Must(ReadTrace(trace));
  EXPECT_EQ(recorded.client_count, 3U);
  EXPECT_EQ(recorded.textures.size(), 2U);
  const std::string frames = std::to_string(recorded.steps.back().frame + 1);
  // A page that came and went within one frame is not replayed.
  const Json replayed = Report("--trace " + trace + " --budget 16MiB --verify --frames " + frames);
  EXPECT_GT(replayed["uploads"], 0);
  EXPECT_LE(replayed["uploads"], live["uploads"]);
  size_t entered = 0;
  for (const TraceStep& step : recorded.steps)
    entered += std::ranges::count(step.events, true, &TraceEvent::enters);
  EXPECT_EQ(live["requests"], entered);
}

TEST(RecordTrace, APageIsInViewWhileItIsRequestedPinnedOrExactUnderAnyHandle) {
  const TempDir dir;
  const LabelledTexture labels(128, 128, 1);
  ASSERT_OK(labels.Write(dir / "texture.tsr"));
  {
    const Daemon daemon({"--budget", "16MiB", "--record-trace", dir / "trace"});
    const auto client = Must(Client::Connect({.daemon = daemon.address()}));
    const Texture texture = Must(client->OpenTexture(dir / "texture.tsr"));
    const Texture again = Must(client->OpenTexture(dir / "texture.tsr"));
    const auto done = [&](const Status& status) {
      return status.ok() && client->Sync(kPatience).ok();
    };
    const auto page = [](Texture of, uint32_t x) { return std::array{Page{of, 0, x, 0}}; };
    ASSERT_TRUE(done(client->Request(page(texture, 0))));
    ASSERT_TRUE(done(client->Request(page(again, 0))));
    ASSERT_TRUE(done(client->RequireExact(page(texture, 1), kPatience)));
    ASSERT_TRUE(done(client->Release(page(texture, 0))));
    ASSERT_TRUE(done(client->RequireExact(page(texture, 2), kPatience)));
    ASSERT_TRUE(done(client->CloseTexture(again)));
    ASSERT_TRUE(done(client->Pin({texture, 0.85F, 0.1F, 0.86F, 0.11F})));
    ASSERT_TRUE(done(client->Unpin({texture, 0.85F, 0.1F, 0.86F, 0.11F})));
  }
  std::string story;
  for (const TraceStep& step : Must(ReadTrace(dir / "trace")).steps) {
    for (const auto& [page, enters] : step.events) {
      if (page.mip() == 0) story += (enters ? " +" : " -") + std::to_string(page.x());
    }
  }
  EXPECT_EQ(story, " +0 +1 +2 -1 -0 +3 -3 -2");
}

}  // namespace
}  // namespace tessera::test
