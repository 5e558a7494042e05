// A texture that is invalidated every 16 ms.
#include <atomic>
#include <cmath>

#include "tests/contention/tenant.h"
#include "tests/support/daemon.h"
#include "tests/support/renderer.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

using std::chrono::milliseconds;

// The parameter is how long a page takes to produce. At 2 ms, a picture takes several periods.
class Video : public testing::TestWithParam<int> {
 protected:
  Video() {
    const Texture source = Must(player_->CreateTexture(
        labels_.desc,
        [this](const PageToFill& fill) {
          const std::span<std::byte> texels = fill.layers[0];
          std::ranges::fill(
              std::span(reinterpret_cast<uint32_t*>(texels.data()), texels.size() / 4),
              picture_.load());
          std::this_thread::sleep_for(milliseconds(GetParam()));
          return true;
        },
        {.name = "video"}));
    clock_ = std::jthread([this, source](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(milliseconds(16))) {
        ++picture_;
        EXPECT_OK(player_->Invalidate({source}));
      }
    });
    const Texture texture = Must(viewer_->OpenNamed("video"));
    EXPECT_TRUE(Eventually([&] { return viewer_->Describe(texture).ok(); }));
    view_ = Renderer::Pages(texture, labels_, {0, 0, 0, 8, 8});
  }

  // The number of the oldest picture that a frame shows in any page. 0 if it lacks a page.
  uint32_t DrawOldest(Feedback feedback) {
    uint32_t oldest = UINT32_MAX;
    for (const Probe::Color& color : Must(viewer_.probe().Run(view_, feedback)))
      oldest = std::min<uint32_t>(oldest,
                                  std::lround(color[0] * 255) + 256 * std::lround(color[1] * 255));
    return oldest;
  }

  static LabelledTexture OneBlackMip() {
    LabelledTexture labels(256, 256);
    labels.desc.mips = 1;
    labels.desc.layers[0].fallback = {};
    return labels;
  }

  const LabelledTexture labels_ = OneBlackMip();
  const Daemon daemon_{{"--budget=16M"}};
  std::atomic<uint32_t> picture_ = 1;
  Tenant player_{daemon_.address(), "player"};
  Renderer viewer_{daemon_.address()};
  std::vector<Probe::Sample> view_;
  std::jthread clock_;
};

TEST_P(Video, EveryPageKeepsCatchingUp) {
  uint32_t most_behind = 0;
  uint32_t shown = 0;
  for (int round = 0; round < 8; ++round) {
    const uint32_t wanted = picture_ + 1;
    ASSERT_TRUE(Eventually([&] {
      const uint32_t before = std::exchange(shown, DrawOldest(Feedback::kStream));
      EXPECT_GE(shown, before);
      if (round > 0) most_behind = std::max(most_behind, picture_ - shown);
      return shown >= wanted;
    }));
  }
  RecordProperty("most_pictures_behind", static_cast<int>(most_behind));
}

TEST_P(Video, ExactFramesFinishWithNothingOlderThanTheirStart) {
  int renders = 0;
  for (int frame = 0; frame < 5; ++frame) {
    // The picture before this one has been invalidated, and the daemon knows it.
    const uint32_t start = picture_ - 1;
    ASSERT_OK(player_->Sync(kPatience));
    uint32_t oldest = 0;
    do {
      oldest = DrawOldest(Feedback::kExact);
      ++renders;
    } while (!Must(viewer_->FinishExactFrame(std::chrono::seconds(20))));
    EXPECT_GE(oldest, std::max(start, 1U));
  }
  EXPECT_LE(renders, 5 * 3);
  RecordProperty("renders", renders);
}

INSTANTIATE_TEST_SUITE_P(MillisecondsAPage, Video, testing::Values(0, 2));

}  // namespace
}  // namespace tessera::test
