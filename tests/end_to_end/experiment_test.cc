// A small published experiment, through the real daemon and GPU: eight 64 x 64 RGBA8 pages, a pool
// of three slots, LRU, one page a frame.
#include <cmath>
#include <numeric>

#include "common/format/page_file_writer.h"
#include "tests/support/daemon.h"
#include "tests/support/renderer.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

constexpr uint32_t kEdge = 64;
constexpr uint32_t kPages = 8;
using Pixels = std::vector<Rgba>;

Pixels CpuReference(uint32_t page) {
  Pixels pixels;
  for (uint32_t y = 0; y < kEdge; ++y) {
    for (uint32_t x = 0; x < kEdge; ++x) {
      pixels.push_back({static_cast<uint8_t>(x * 4 + page), static_cast<uint8_t>(y * 4),
                        static_cast<uint8_t>((x * y + page * 31) % 256), 255});
    }
  }
  return pixels;
}

// A renderer on a daemon of its own.
class Viewer {
 public:
  Viewer(const std::string& path, std::vector<std::string> options,
         Daemon::Kind kind = Daemon::Kind::kReal)
      : daemon(std::move(options), kind),
        renderer(daemon.address()),
        texture(Must(renderer->OpenTexture(path))) {}

  Status Require(const std::vector<uint32_t>& numbers) {
    std::vector<Page> pages;
    pages.reserve(numbers.size());
    for (const uint32_t page : numbers) pages.push_back({texture, 0, page, 0});
    return renderer->RequireExact(pages, kPatience);
  }

  Pixels Render(uint32_t page) {
    std::vector<Probe::Sample> samples;
    for (uint32_t y = 0; y < kEdge; ++y) {
      for (uint32_t x = 0; x < kEdge; ++x)
        samples.push_back(
            {texture.index, 0, (page * kEdge + x + 0.5F) / (kPages * kEdge), (y + 0.5F) / kEdge});
    }
    Pixels pixels;
    for (const Probe::Color& color : Must(renderer.probe().Run(samples, Feedback::kNone))) {
      std::ranges::transform(color, pixels.emplace_back().begin(),
                             [](float value) { return std::lround(value * 255); });
    }
    return pixels;
  }

  // Hits, misses, evictions and texel bytes uploaded.
  std::array<uint64_t, 4> Counts() const {
    const v1::DaemonStatus status = daemon.status();
    return {status.hits(), status.misses(), status.evictions(), status.uploaded_bytes()};
  }

  Daemon daemon;
  Renderer renderer;
  Texture texture;
};

class Experiment : public testing::Test {
 protected:
  Experiment() {
    const TextureLayout layout = Must(TextureLayout::Create({.width = kPages * kEdge,
                                                             .height = kEdge,
                                                             .mips = 1,
                                                             .page_size = kEdge,
                                                             .border = 0,
                                                             .layers = {{Format::kRgba8}}}));
    PageFileWriter writer =
        Must(PageFileWriter::Create(path_, Must(PageFileHeader::Create({{0, layout}}))));
    for (uint32_t page = 0; page < kPages; ++page) {
      const Pixels pixels = CpuReference(page);
      EXPECT_OK(writer.Add(0, {0, 0, page, 0}, 0,
                           PackPage(std::as_bytes(std::span(pixels)), Compression::kNone)));
    }
    EXPECT_OK(writer.Finish());
  }

  std::array<uint64_t, 4> Play(const std::vector<uint32_t>& trace) const {
    Viewer all_resident(path_, {"--budget=1M"});
    EXPECT_OK(all_resident.Require({0, 1, 2, 3, 4, 5, 6, 7}));
    Viewer viewer(path_, three_slots_);
    for (const uint32_t page : trace) {
      EXPECT_OK(viewer.Require({page}));
      const Pixels frame = viewer.Render(page);
      EXPECT_TRUE(frame == CpuReference(page));
      EXPECT_TRUE(frame == all_resident.Render(page));
    }
    return viewer.Counts();
  }

  const TempDir dir_;
  const std::string path_ = dir_ / "eight.tsr";
  const std::vector<std::string> three_slots_ = {"--budget=48KiB", "--policy=lru"};
};

TEST_F(Experiment, ATraceWithLocalityMissesEachPageOnce) {
  EXPECT_EQ(Play({0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3}),
            (std::array<uint64_t, 4>{12, 4, 1, 65536}));
}

TEST_F(Experiment, ALoopOnePageLargerThanThePoolAlwaysMisses) {
  EXPECT_EQ(Play({0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3}),
            (std::array<uint64_t, 4>{0, 16, 13, 262144}));
}

TEST_F(Experiment, AWrongMappingMakesEveryPixelDiffer) {
  std::vector<std::string> options = three_slots_;
  options.emplace_back("--reuse-without-unmap");
  Viewer viewer(path_, options, Daemon::Kind::kFaulty);
  for (const uint32_t page : {0, 1, 2, 3}) ASSERT_OK(viewer.Require({page}));
  const Pixels frame = viewer.Render(0);
  const Pixels reference = CpuReference(0);
  EXPECT_EQ(std::transform_reduce(frame.begin(), frame.end(), reference.begin(), 0, std::plus(),
                                  std::not_equal_to()),
            4096);
  EXPECT_TRUE(frame == CpuReference(3));
}

TEST_F(Experiment, FourPagesAreRefusedBeforeTheCacheChangesAndOneNamedTwiceTakesOneSlot) {
  Viewer viewer(path_, three_slots_);
  ASSERT_OK(viewer.Require({4, 5, 4, 6}));
  EXPECT_EQ(viewer.Counts(), (std::array<uint64_t, 4>{0, 3, 0, 49152}));
  const Status refusal = viewer.Require({0, 1, 2, 3});
  EXPECT_EQ(refusal.code(), ErrorCode::kResourceExhausted);
  EXPECT_ERROR(refusal, "needs a budget of 65536 bytes");
  // The library asks again for the set that it holds, which are three hits.
  ASSERT_OK(viewer.renderer->Sync(kPatience));
  EXPECT_EQ(viewer.Counts(), (std::array<uint64_t, 4>{3, 3, 0, 49152}));
  for (const uint32_t page : {4, 5, 6}) EXPECT_TRUE(viewer.Render(page) == CpuReference(page));
}

}  // namespace
}  // namespace tessera::test
