// The default eviction policy beside LRU and the optimum, on the real core.
#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <random>
#include <set>

#include "absl/strings/str_format.h"
#include "server/residency/eviction_policy.h"
#include "tests/support/files.h"
#include "tests/support/status.h"
#include "tests/tools/load/generated_traces.h"
#include "tools/load/simulator.h"

namespace tessera {
namespace {

constexpr uint32_t kFrames = 2400;

SimulationResult Play(const Trace& trace, uint32_t slots, SimulationOptions options = {}) {
  options.budget = BudgetForPages(trace, slots);
  const Result<SimulationResult> result = Simulate(trace, options);
  EXPECT_OK(result);
  return result.ok() ? *result : SimulationResult();
}

struct Comparison {
  Comparison(const std::string& name, const Trace& trace, uint32_t slots, uint32_t in_flight = 0)
      : lru(Play(trace, slots, {.policy = "lru", .frames_in_flight = in_flight})),
        optimum(Play(trace, slots, {.policy = "optimum", .frames_in_flight = in_flight})),
        forecast(Play(trace, slots, {.frames_in_flight = in_flight})) {
    // A row of a table in docs/eviction.md.
    absl::PrintF("| %s | %d | %d | %d | %d | %.2f | %.1f |\n", name, slots, lru.uploads,
                 optimum.uploads, forecast.uploads, OfLru(),
                 forecast.copies_once_full.MeanRunLength());
  }
  double OfLru() const { return static_cast<double>(forecast.uploads) / lru.uploads; }

  SimulationResult lru;
  SimulationResult optimum;
  SimulationResult forecast;
};

TEST(SharedTraces, ReproduceTheReferenceAndTheDefaultClosesHalfTheGapInRuns) {
  SKIP_WITHOUT_SHARED_DATA();
  std::ifstream table(test::SharedPath("traces/reference.tsv"));
  std::string name;
  std::getline(table, name);
  double gap = 0;
  double saved = 0;
  Copies copies;
  for (uint32_t slots, lru, optimum, other;
       table >> name >> slots >> other >> other >> lru >> other >> other >> optimum;) {
    SCOPED_TRACE(name);
    ASSERT_OK_AND_ASSIGN(const Trace trace, ReadTrace(test::SharedPath("traces/" + name)));
    const Comparison row(name.substr(0, name.find('.')), trace, slots);
    EXPECT_NEAR(row.lru.uploads, lru, lru * 0.01);
    EXPECT_EQ(row.optimum.uploads, optimum);
    EXPECT_EQ(row.forecast.degraded_frames, 0);
    EXPECT_LE(row.forecast.uploads, lru * 1.05);
    gap += lru - optimum;
    saved += static_cast<double>(lru) - row.forecast.uploads;
    copies.slots += row.forecast.copies_once_full.slots;
    copies.regions += row.forecast.copies_once_full.regions;
  }
  absl::PrintF("closes %.1f%% of the gap, in runs of %.2f\n", 100 * saved / gap,
               copies.MeanRunLength());
  EXPECT_GE(saved / gap, 0.5);
  EXPECT_GE(copies.MeanRunLength(), 4);
}

struct Case {
  const char* pattern;
  uint32_t slots;
  double most_of_lru;
  double shortest_runs;
};

class GeneratedTrace : public testing::TestWithParam<Case> {};

// Slots come back two frames late, as in a live daemon.
TEST_P(GeneratedTrace, NeedsFewUploadsAndYieldsRuns) {
  const Case& expected = GetParam();
  const Comparison row(expected.pattern, test::GenerateTrace(expected.pattern, kFrames),
                       expected.slots, 2);
  EXPECT_EQ(row.forecast.degraded_frames, 0);
  EXPECT_LE(row.optimum.uploads, row.forecast.uploads);
  EXPECT_LE(row.OfLru(), expected.most_of_lru);
  EXPECT_GE(row.forecast.copies_once_full.MeanRunLength(), expected.shortest_runs);
}

INSTANTIATE_TEST_SUITE_P(Patterns, GeneratedTrace,
                         testing::Values(Case{"eight", 4000, 0.8, 4},
                                         Case{"out_and_back", 2500, 0.9, 4},
                                         Case{"tiles", 5000, 0.8, 4}, Case{"layers", 4000, 0.8, 4},
                                         Case{"crowd", 6000, 1.05, 4},
                                         Case{"phases", 1500, 1.05, 3}, Case{"walk", 2000, 1.05, 3},
                                         Case{"fly", 3000, 1.05, 4}, Case{"zoom", 3000, 1.05, 3},
                                         Case{"loop", 3000, 0.7, 4}, Case{"zipf", 3000, 1.05, 4},
                                         Case{"uniform", 3000, 1.05, 4},
                                         Case{"scan", 2500, 0.9, 3}),
                         [](const auto& tested) { return tested.param.pattern; });

TEST(ForecastPolicy, GivesTheSameResultEveryTimeAndAtAnyFrameRate) {
  Trace trace = test::GenerateTrace("eight", 1000);
  const SimulationResult first = Play(trace, 3000);
  for (TraceStep& step : trace.steps) step.frame = step.frame * 5 + step.frame * step.frame % 4;
  const SimulationResult slow_and_uneven = Play(trace, 3000);
  EXPECT_GT(first.evictions, 10000);
  EXPECT_EQ(slow_and_uneven.uploads, first.uploads);
  EXPECT_EQ(slow_and_uneven.copies.regions, first.copies.regions);
}

TEST(ForecastPolicy, LearnsALoopLongerThanItsHistory) {
  const Trace trace = test::GenerateTrace("loop", kFrames);
  EXPECT_LT(Comparison("long loop", trace, 1000).OfLru(), 0.95);
}

// Drives a policy at random, as the slot pool might, with atlases of one slot and up.
class RandomPool {
 public:
  explicit RandomPool(const std::string& policy) : policy_(MakeEvictionPolicy(policy)) {}

  void ToggleAtlas() {
    const AtlasId atlas{Below(6)};
    if (const auto known = sizes_.extract(atlas)) {
      for (uint32_t index = 0; index < known.mapped(); ++index) {
        const SlotId slot = MakeSlotId(atlas, index);
        if (cached_.erase(slot) == 1) policy_->Erase(kShape, slot, Departure::kDropped);
      }
      policy_->RemoveAtlas(kShape, atlas);
    } else {
      policy_->AddAtlas(kShape, atlas, sizes_[atlas] = 1 + Below(1 << Below(10)));
    }
  }

  void ToggleSlot() {
    if (sizes_.empty()) return;
    const auto [atlas, size] = *std::next(sizes_.begin(), Below(sizes_.size()));
    const SlotId slot = MakeSlotId(atlas, Below(size));
    if (cached_.insert(slot).second) return policy_->Insert(kShape, slot);
    cached_.erase(slot);
    policy_->Erase(kShape, slot, Below(4) == 0 ? Departure::kDropped : Departure::kNeeded);
  }

  bool EvictsACachedSlot() {
    if (cached_.empty()) return true;
    const SlotId slot = policy_->Victim(kShape);
    if (cached_.erase(slot) == 0) return false;
    policy_->Erase(kShape, slot, Departure::kDropped);
    policy_->Load(kShape, slot, {0, 0, Below(40), Below(40)}, 0);
    return true;
  }

  uint32_t Below(uint32_t end) { return random_() % end; }

 private:
  static constexpr ShapeId kShape{2};
  std::unique_ptr<EvictionPolicy> policy_;
  std::mt19937 random_;
  std::map<AtlasId, uint32_t> sizes_;
  std::set<SlotId> cached_;
};

TEST(EvictionPolicies, ChooseOnlyCachedSlotsWhileAtlasesComeAndGo) {
  for (const std::string& name : EvictionPolicyNames()) {
    RandomPool pool(name);
    for (int round = 0; round < 300; ++round) {
      pool.ToggleAtlas();
      const uint32_t evictions_in_ten = pool.Below(8);
      for (int step = 0; step < 2000; ++step) {
        if (pool.Below(10) >= evictions_in_ten) {
          pool.ToggleSlot();
        } else {
          ASSERT_TRUE(pool.EvictsACachedSlot()) << name << " in round " << round;
        }
      }
    }
  }
}

}  // namespace
}  // namespace tessera
