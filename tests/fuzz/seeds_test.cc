// Runs the fuzz targets without a fuzzer, so that every build keeps them working.
#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/target.h"

namespace tessera::fuzz {
namespace {

struct NamedTarget {
  const char* name;
  Target target;
};

class FuzzTarget : public testing::TestWithParam<NamedTarget> {};

TEST_P(FuzzTarget, EverySeedGetsAllTheWayAndAnEmptyInputDoesNot) {
  const Target target = GetParam().target;
  const std::vector<std::string> seeds = target.seeds();
  ASSERT_FALSE(seeds.empty());
  for (size_t i = 0; i < seeds.size(); ++i)
    EXPECT_TRUE(target.run(BytesOf(seeds[i]))) << "seed " << i;
  EXPECT_FALSE(target.run({}));
}

TEST_P(FuzzTarget, DamagedSeedsBreakNoPromiseAndSomeStillGetAllTheWay) {
  const Target target = GetParam().target;
  const std::vector<std::string> seeds = target.seeds();
  std::mt19937 random(1);
  int all_the_way = 0;
  for (size_t round = 0; round < 200; ++round) {
    std::string input = seeds[round % seeds.size()];
    input[random() % input.size()] ^= static_cast<char>(1 << random() % 8);
    ASSERT_NO_THROW(all_the_way += target.run(BytesOf(input)) ? 1 : 0) << "round " << round;
  }
  EXPECT_GT(all_the_way, 0);
}

INSTANTIATE_TEST_SUITE_P(All, FuzzTarget,
                         testing::Values(NamedTarget{"Dds", DdsTarget()},
                                         NamedTarget{"Ktx2", Ktx2Target()},
                                         NamedTarget{"PageFile", PageFileTarget()},
                                         NamedTarget{"Session", SessionTarget()},
                                         NamedTarget{"Trace", TraceTarget()}),
                         [](const auto& instance) { return instance.param.name; });

}  // namespace
}  // namespace tessera::fuzz
