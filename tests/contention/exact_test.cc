// Exact frames and sets that compete for a small pool.
#include <atomic>
#include <future>

#include "absl/strings/str_cat.h"
#include "tests/contention/tenant.h"
#include "tests/support/daemon.h"
#include "tests/support/renderer.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

using std::chrono::milliseconds;
using testing::AllOf;
using testing::HasSubstr;

TEST(ExactViewers, ThatCannotBothFitFinishWithTheBytesThatEachGivesAlone) {
  const TempDir dir;
  const Daemon daemon({"--budget=8MiB"});
  const auto view = [&](int texture, const std::string& name) {
    return Program({"tessera-view", dir / absl::StrCat(texture, ".tsr"), "--headless", "--exact",
                    "--size", "256x256", "--bias", "-3", "--frames", "20", "--screenshot",
                    dir / absl::StrCat(name, texture, ".png")},
                   daemon.environment());
  };
  const auto expect_success = [](const Outcome& outcome) {
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  };
  for (const int texture : {0, 1}) {
    WriteNoise(dir / absl::StrCat(texture, ".tsr"),
               {.width = 2048, .height = 2048, .layers = {{Format::kBc7Srgb}}}, texture);
    expect_success(view(texture, "alone").Finish());
  }
  Program first = view(0, "together");
  Program second = view(1, "together");
  expect_success(first.Finish());
  expect_success(second.Finish());
  EXPECT_TRUE(ReadFile(dir / "together0.png") == ReadFile(dir / "alone0.png"));
  EXPECT_TRUE(ReadFile(dir / "together1.png") == ReadFile(dir / "alone1.png"));
  EXPECT_TRUE(ReadFile(dir / "alone0.png") != ReadFile(dir / "alone1.png"));
}

// The pool has about 320 slots, so no two of these tests' frames or sets fit together.
class SmallPool : public testing::Test {
 protected:
  static constexpr uint32_t kSetPages = 224;
  static constexpr PageRect kView{0, 0, 0, 16, 12};

  void SetUp() override { ASSERT_OK(labels_.Write(path_)); }

  // The manual's loop. Gives the number of renders.
  Result<int> RenderExactly(Renderer& renderer, Texture texture,
                            Client::Timeout timeout = kPatience) const {
    const std::vector<Probe::Sample> view = Renderer::Pages(texture, labels_, kView);
    for (int renders = 1;; ++renders) {
      const bool sharp = renderer.Draw(labels_, view, Feedback::kExact).sharp();
      ASSIGN_OR_RETURN(const bool exact, renderer->FinishExactFrame(timeout));
      if (!exact) continue;
      EXPECT_TRUE(sharp);
      return renders;
    }
  }

  Status TryRivalSet(Client::Timeout timeout) const {
    Tenant rival(daemon_.address(), "rival");
    return rival->RequireExact(FirstPages(rival.Create(Grid(32, 32)), kSetPages), timeout);
  }

  const TempDir dir_;
  const std::string path_ = dir_ / "labels.tsr";
  const LabelledTexture labels_{1024, 512};
  Daemon daemon_{{"--budget=2MiB"}};
};

TEST_F(SmallPool, TheTimeoutBoundsAFrameThatNeverStopsGrowingAndTheNextFrameStartsAfresh) {
  Renderer renderer(daemon_.address());
  const Texture texture = Must(renderer->OpenTexture(path_));
  Result<bool> exact = false;
  // Each repeat takes a tenth of the timeout or more, and samples another page.
  for (uint32_t repeat = 0; repeat < 12 && exact.ok(); ++repeat) {
    renderer.Draw(labels_, Renderer::Pages(texture, labels_, {0, repeat, 15, repeat + 1, 16}),
                  Feedback::kExact);
    exact = renderer->FinishExactFrame(milliseconds(500));
    std::this_thread::sleep_for(milliseconds(50));
  }
  EXPECT_ERROR(exact, "not finished within 500 ms");
  EXPECT_OK(RenderExactly(renderer, texture));
}

TEST_F(SmallPool, AClientThatSleepsAfterItsFrameBlocksNobody) {
  Renderer sleeper(daemon_.address());
  const Texture texture = Must(sleeper->OpenTexture(path_));
  for (int round = 0; round < 3; ++round) {
    EXPECT_LE(Must(RenderExactly(sleeper, texture)), 2);
    EXPECT_OK(TryRivalSet(kPatience));
  }
  EXPECT_EQ(daemon_.status().revocations(), 0U);
}

TEST_F(SmallPool, StatusWhyAndTheTimeoutNameWhoWaitsForWhom) {
  Tenant holder(daemon_.address(), "hoarder");
  ASSERT_OK(holder->RequireExact(FirstPages(holder.Create(Grid(32, 32)), kSetPages), kPatience));
  Renderer waiter(daemon_.address(), {.label = "patient"});
  const Texture texture = Must(waiter->OpenTexture(path_));
  EXPECT_ERROR(RenderExactly(waiter, texture, milliseconds(1500)), "sets of hoarder (pid");
  ASSERT_TRUE(Eventually([&] { return !daemon_.status().clients(1).has_exact_wait(); }));

  auto frame = std::async(std::launch::async, [&] { return RenderExactly(waiter, texture); });
  EXPECT_TRUE(Eventually([&] { return daemon_.status().clients(1).has_exact_wait(); }));
  EXPECT_THAT(daemon_.status().clients(1).exact_wait().holders(),
              testing::ElementsAre(daemon_.status().clients(0).id()));
  EXPECT_THAT(RunProgram({"tessera-ctl", "status"}, daemon_.environment()).out,
              testing::ContainsRegex("patient[^\n]*sets of hoarder"));
  EXPECT_THAT(RunProgram({"tessera-ctl", "why", path_, "0.1", "0.1"}, daemon_.environment()).out,
              AllOf(HasSubstr("exact frame of patient"), HasSubstr("sets of hoarder")));
  EXPECT_OK(holder->RequireExact({}, kPatience));
  EXPECT_OK(frame.get());
  EXPECT_FALSE(daemon_.status().clients(1).has_exact_wait());
}

TEST_F(SmallPool, ASetSurvivesOtherTexturesFramesARebakeAndARestart) {
  Renderer holder(daemon_.address(), {.label = "holder"});
  const Texture texture = Must(holder->OpenTexture(path_));
  ASSERT_OK(holder->RequireExact(FirstPages(texture, kSetPages), kPatience));
  const Flood flood(daemon_.address(), 400);
  const auto shows = [&](const LabelledTexture& labels) {
    const auto held = Renderer::Pages(texture, labels, {0, 0, 0, 32, kSetPages / 32});
    return Renderer::Judge(labels, held, Must(holder.probe().Run(held, Feedback::kNone))).sharp();
  };
  const auto expect_held = [&](const LabelledTexture& labels, const char* after) {
    EXPECT_ERROR(TryRivalSet(milliseconds(300)), "not resident") << after;
    EXPECT_TRUE(shows(labels)) << after;
  };

  ASSERT_OK(holder->CloseTexture(Must(holder->OpenTexture(path_))));
  const Texture other = Must(holder->CreateTexture(labels_.desc, labels_.Producer()));
  expect_held(labels_, "opening textures");

  const auto elsewhere = Renderer::Pages(other, labels_, {0, 0, 0, 2, 2});
  for (int frame = 0; frame < 12; ++frame) holder.Draw(labels_, elsewhere);
  do {
    holder.Draw(labels_, elsewhere, Feedback::kExact);
  } while (!Must(holder->FinishExactFrame(kPatience)));
  expect_held(labels_, "frames");

  const LabelledTexture rebaked(1024, 512, 2);
  ASSERT_OK(rebaked.Write(path_));
  ASSERT_TRUE(Eventually([&] { return shows(rebaked); }));
  expect_held(rebaked, "a rebake");

  daemon_.Kill();
  daemon_.Restart();
  ASSERT_TRUE(Eventually([&] { return holder->stats().sessions == 2; }));
  ASSERT_OK(holder->Sync(kPatience));
  ASSERT_TRUE(Eventually([&] { return shows(rebaked); }));
  expect_held(rebaked, "a restart");
}

TEST_F(SmallPool, ASetDoesNotPassToTheNextTextureWithItsIndex) {
  Tenant holder(daemon_.address(), "holder");
  const Texture closed = Must(holder->OpenTexture(path_));
  const Page kept{holder.Create(Grid(1, 1))};
  std::vector<Page> set = FirstPages(closed, kSetPages);
  set.push_back(kept);
  ASSERT_OK(holder->RequireExact(set, kPatience));
  ASSERT_OK(holder->CloseTexture(closed));
  ASSERT_OK(holder->Sync(kPatience));
  const Texture heir = Must(holder->OpenTexture(path_));
  ASSERT_EQ(heir.index, closed.index);

  // A new session is told the set again.
  daemon_.Kill();
  daemon_.Restart();
  ASSERT_TRUE(Eventually([&] { return holder->stats().sessions == 2; }));
  ASSERT_OK(holder->Sync(kPatience));
  EXPECT_OK(TryRivalSet(kPatience));
  EXPECT_EQ(holder.CountMapped(FirstPages(heir, kSetPages)), 0U);
  EXPECT_TRUE(Eventually([&] { return holder.Has({&kept, 1}); }));
}

TEST_F(SmallPool, AFrameWaitsForAProducerThatRefusesThenLeavesAndIsReplaced) {
  std::atomic<int> refusals = 0;
  std::optional<Tenant> unready(std::in_place, daemon_.address(), "unready");
  const auto refuse = [&](const PageToFill&) { return ++refusals == 0; };
  ASSERT_OK((*unready)->CreateTexture(labels_.desc, refuse, {.name = "late"}));
  Renderer renderer(daemon_.address());
  const Texture texture = Must(renderer->OpenNamed("late"));
  ASSERT_TRUE(Eventually([&] { return renderer->Describe(texture).ok(); }));

  auto frame = std::async(std::launch::async, [&] { return RenderExactly(renderer, texture); });
  EXPECT_EQ(frame.wait_for(milliseconds(1000)), std::future_status::timeout);
  EXPECT_TRUE(Eventually([&] { return refusals > 0; }));
  unready.reset();
  EXPECT_EQ(frame.wait_for(milliseconds(300)), std::future_status::timeout);
  Tenant ready(daemon_.address(), "ready");
  EXPECT_OK(ready->CreateTexture(labels_.desc, labels_.Producer(), {"late", true}));
  EXPECT_OK(frame.get());
}

TEST_F(SmallPool, ANeighbourWithManySmallTexturesDoesNotFailAFrameThatFitted) {
  Renderer renderer(daemon_.address());
  const Texture texture = Must(renderer->OpenTexture(path_));
  ASSERT_OK(RenderExactly(renderer, texture));
  ASSERT_OK(TryRivalSet(kPatience));

  // Their tails alone would overfill the pool. They come while frames are rendered, and then stay.
  Tenant neighbour(daemon_.address(), "neighbour");
  for (int part = 0; part < 6; ++part) {
    for (int i = 0; i < 250; ++i)
      neighbour.Create(
          {.width = 32, .height = 32, .layers = {{i % 2 ? Format::kBc7 : Format::kBc1}}});
    EXPECT_OK(RenderExactly(renderer, texture));
  }
  neighbour->Sync(kPatience).IgnoreError();
  EXPECT_OK(RenderExactly(renderer, texture));
  EXPECT_EQ(neighbour->stats().sessions, 1U);
}

}  // namespace
}  // namespace tessera::test
