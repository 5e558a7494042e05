// Runs engine.cc under synchronization validation, and judges its picture.
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/support/daemon.h"
#include "tests/support/labelled_texture.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

constexpr uint32_t kSize = 512;
constexpr uint32_t kBands = 4;

// What the layer printed, but for draws that follow one another in writing feedback. Those writes
// are atomic and need no order, which the layer cannot tell.
std::string Findings(const std::string& output) {
  const std::string feedback = "_usage: SYNC_FRAGMENT_SHADER_SHADER_STORAGE_WRITE";
  const std::string feedback_in_prose =
      "a write (VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT) at VK_PIPELINE_STAGE_2_FRAGMENT_SHADER_BIT "
      "does not conflict with a prior write of the same type at the same stage";
  // Newer layers give a finding a paragraph, and older ones a line with indented details.
  std::string rest;
  for (const absl::string_view paragraph : absl::StrSplit(output, "\n\n")) {
    if (!absl::StrContains(paragraph, feedback_in_prose)) absl::StrAppend(&rest, paragraph, "\n");
  }
  std::string findings;
  for (const absl::string_view line : absl::StrSplit(rest, '\n', absl::SkipEmpty())) {
    const bool between_draws = absl::StrContains(line, "recorded" + feedback) &&
                               absl::StrContains(line, "prior" + feedback);
    if (line[0] != ' ' && !between_draws) absl::StrAppend(&findings, line, "\n");
  }
  return findings;
}

class SmallEngine : public testing::Test {
 protected:
  // The layer prints its findings to standard output.
  Outcome Render(const std::string& barriers) {
    std::vector<std::string> arguments = {SMALL_ENGINE, files_ / "out.ppm", barriers};
    for (uint32_t band = 0; band < kBands; ++band) {
      LabelledTexture& labels = textures_.emplace_back(kSize, kSize, band + 1);
      labels.desc.layers[0].format = Format::kRgba8Srgb;
      EXPECT_OK(labels.Write(arguments.emplace_back(files_ / std::to_string(band))));
    }
    return RunProgram(
        arguments,
        {"TESSERA_DIR=" + daemon_.address().dir, "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation",
         "VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
         // Newer layers pass over what shaders read and write unless asked.
         "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC=1"});
  }

  Daemon daemon_{{"--budget=16MiB"}};
  TempDir files_;
  std::vector<LabelledTexture> textures_;
};

TEST_F(SmallEngine, DrawsEveryTexelWithItsOwnLoaderAllocatorBindlessSetThreadsAndBarriers) {
  const Outcome outcome = Render("barriers");
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(Findings(outcome.out) + outcome.err, "");
  const std::string picture = ReadFile(files_ / "out.ppm");
  const std::string header = "P6\n512 512\n255\n";
  ASSERT_EQ(picture.size(), header.size() + kSize * kSize * 3);
  int wrong = 0;
  for (uint32_t pixel = 0; pixel < kSize * kSize; ++pixel) {
    const uint32_t y = pixel / kSize;
    const Rgba texel = textures_[y * kBands / kSize].Texel(0, 0, pixel % kSize, y);
    for (uint32_t channel = 0; channel < 3; ++channel) {
      const auto drawn = static_cast<uint8_t>(picture[header.size() + pixel * 3 + channel]);
      wrong += std::abs(drawn - texel[channel]) > 1;  // It has been through linear light.
    }
  }
  EXPECT_EQ(wrong, 0);
}

TEST_F(SmallEngine, FailsValidationWithoutItsBarriers) {
  EXPECT_THAT(Findings(Render("no-barriers").out), HasSubstr("SYNC-HAZARD"));
}

TEST(SmallEngineProgram, DoesNotLinkTheVulkanLoader) {
  EXPECT_THAT(RunProgram({"ldd", SMALL_ENGINE}).out,
              testing::AllOf(HasSubstr("libtessera.so"), testing::Not(HasSubstr("libvulkan"))));
}

}  // namespace
}  // namespace tessera::test
