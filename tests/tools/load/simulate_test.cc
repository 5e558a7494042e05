#include <gmock/gmock.h>

#include "absl/strings/str_format.h"
#include "tests/support/must.h"
#include "tests/support/programs.h"
#include "tests/support/status.h"
#include "tests/tools/load/generated_traces.h"
#include "tools/load/budget_search.h"

namespace tessera {
namespace {

using ::testing::HasSubstr;

constexpr uint64_t kPageBytes = 136 * 136;

// One page at a time, 0 1 2 3, four times over.
std::string FourPageLoop() {
  std::string text = "0 0 +0/0/0\n";
  for (int frame = 1; frame < 16; ++frame)
    text += absl::StrFormat("%d 0 +0/%d/0 -0/%d/0\n", frame, frame % 4, (frame - 1) % 4);
  return text;
}

SimulationResult Play(const std::string& text, const SimulationOptions& options) {
  return test::Must(Simulate(test::Must(ParseTrace(text)), options));
}

TEST(Simulator, LruMissesAllOfALoopThatTheOptimumMostlyHits) {
  const SimulationResult lru = Play(FourPageLoop(), {.budget = 3 * kPageBytes, .policy = "lru"});
  EXPECT_EQ(lru.hits, 0);
  EXPECT_EQ(lru.uploads, 16);
  EXPECT_EQ(lru.evictions, 13);
  EXPECT_EQ(lru.uploaded_bytes, 16 * kPageBytes);
  // The first four pages, and then every third.
  EXPECT_EQ(Play(FourPageLoop(), {.budget = 3 * kPageBytes, .policy = "optimum"}).uploads, 8);
}

TEST(Simulator, ClientsSharePages) {
  const SimulationResult result =
      Play("0 0 +0/0/0 +0/1/0\n0 1 +0/1/0\n1 2 +0/0/0\n", {.budget = 1 << 20});
  EXPECT_EQ(result.uploads, 2);
}

TEST(Simulator, ARunEndsWithItsFrame) {
  const SimulationResult result =
      Play("0 0 +0/0/0 +0/1/0 +0/2/0\n1 0 +0/3/0\n", {.budget = 1 << 30});
  EXPECT_EQ(result.copies.slots, 4);
  EXPECT_EQ(result.copies.regions, 2);
}

TEST(Simulator, CountsFramesWithoutLinesAsDegradedToo) {
  const SimulationResult result =
      Play("10 0 +0/0/0\n12 0 +0/1/0\n20 0 -0/0/0\n4000000000 0\n", {.budget = kPageBytes});
  EXPECT_EQ(result.frames, 3999999991);
  EXPECT_EQ(result.degraded_frames, 8);
  EXPECT_EQ(result.uploads, 2);
}

TEST(Simulator, APageWaitsForTheFramesInFlightThatHoldItsSlot) {
  const SimulationResult result =
      Play("0 0 +0/0/0\n1 0 +0/1/0 -0/0/0\n9 0\n", {.budget = kPageBytes, .frames_in_flight = 3});
  EXPECT_EQ(result.degraded_frames, 3);
  EXPECT_EQ(result.uploads, 2);
}

TEST(BudgetSearch, FindsTheLargestViewAndAllDistinctPages) {
  ASSERT_OK_AND_ASSIGN(const auto results, SearchBudgets(test::GenerateTrace("loop", 200), {}));
  // Each count includes the tail.
  EXPECT_NEAR(results.front().budget, 201 * kPageBytes, 2.01 * kPageBytes);
  EXPECT_EQ(results.front().degraded_frames, 0);
  EXPECT_EQ(results.back().uploads, 6001);
  EXPECT_EQ(results.back().budget, 6001 * kPageBytes);
}

TEST(BudgetSearch, AllowsForTailsAndSeveralShapes) {
  for (const char* pattern : {"tiles", "layers"}) {
    const Trace trace = test::GenerateTrace(pattern, 60);
    ASSERT_OK_AND_ASSIGN(const auto results, SearchBudgets(trace, {}));
    ASSERT_OK_AND_ASSIGN(const auto enough, Simulate(trace, {.budget = results.front().budget}));
    EXPECT_EQ(enough.degraded_frames, 0) << pattern;
    const auto less = Simulate(trace, {.budget = results.front().budget * 9 / 10});
    EXPECT_TRUE(IsResourceExhausted(less.status()) || less->degraded_frames > 0) << pattern;
  }
}

class SimulateCommand : public testing::Test {
 protected:
  test::Outcome Run(std::vector<std::string> arguments, const std::string& text = FourPageLoop()) {
    test::WriteFile(dir_ / "a.trace", text);
    arguments.insert(arguments.begin(), {"tessera-load", "simulate", dir_ / "a.trace"});
    return test::RunProgram(arguments);
  }

 private:
  test::TempDir dir_;
};

TEST_F(SimulateCommand, TakesSlotsOrABudget) {
  const test::Outcome slots = Run({"--slots", "3", "--policy", "lru", "--json"});
  EXPECT_EQ(slots.exit_code, 0);
  EXPECT_THAT(slots.out, HasSubstr("\"uploads\": 16,"));
  EXPECT_THAT(slots.out, HasSubstr("\"mean_run_length\": 1.000,"));
  EXPECT_THAT(Run({"--budget", "1MiB"}).out, HasSubstr("uploads          4 (72.2 KiB"));
}

TEST_F(SimulateCommand, WithNeitherFindsTheBudget) {
  EXPECT_THAT(Run({}).out, HasSubstr("needs a budget of 18."));
  EXPECT_THAT(Run({"--json"}).out, HasSubstr("\"ample_bytes\": 73984,"));
}

TEST_F(SimulateCommand, FailsWithOneLineThatNamesTheCause) {
  const std::pair<test::Outcome, std::string> failures[] = {
      {Run({"--slots", "3", "--budget", "1G"}), "not both"},
      {Run({"--slots", "0"}), "--slots"},
      {Run({"--slots", "3", "--policy", "fifo"}), "forecast,lru,optimum"},
      {Run({"--slots", "3"}, "0 0 +0/0/0\n1 0 oops\n"), "a.trace: line 2: expected"},
      {Run({}, "0 0\n"), "no page is ever in view"},
      {Run({"--budget", "100"}, "tessera-trace 2\ntexture 0 64x64\n0 0\n"), "tail"},
  };
  for (const auto& [outcome, words] : failures) {
    EXPECT_NE(outcome.exit_code, 0) << words;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(words));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
}

}  // namespace
}  // namespace tessera
