// Which footprints count as points, and so ask for a coarse mip.
#include <algorithm>

#include "tests/shaders/fixture.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

class Points : public GreyTest {
 protected:
  void UseSquare(uint32_t size) {
    UseGreys({.width = size, .height = size, .layers = {{Format::kRgba8, Usage::kData}}});
  }

  static bool AllAre(const Pixels& pixels, int grey) {
    return std::ranges::all_of(pixels, [grey](const Rgba& pixel) { return pixel[0] == grey; });
  }
};

TEST_F(Points, AMeshWithOneUvForEachFaceAsksForSixteenPages) {
  UseSquare(4096);
  const Pass faces =
      Must(rig_->MakeDraw(Compile("faces.vert"), Compile("faces.frag"), 48 * 32 * 6));
  for (const float origin : {0.0F, -1.0F, 3.0F}) {
    for (const float farthest : {1.0F, 3.0F, 30.0F}) {
      SCOPED_TRACE(testing::Message() << "uv from " << origin << ", distance to " << farthest);
      const Card card = {.to_u = {0, 0, origin}, .to_v = {0, 0, origin}, .to_w = {0, 0, farthest}};
      EXPECT_EQ(Count(faces, card).pages, 16);
    }
  }
}

TEST_F(Points, MagnificationOfAMillionTexelsGetsMipZeroThoughItsGradientsAreFewUlp) {
  constexpr uint32_t kMillion = 1 << 20;
  UseSquare(kMillion);
  for (const float times : {2.0F, 8.0F, 16.0F}) {
    const float step = 1 / (times * kMillion);
    EXPECT_TRUE(AllAre(DrawExactly(paged_, Card::Flat(step, step, 0, 0.75F)), GreyOf(0))) << times;
  }
}

TEST_F(Points, MagnificationGetsMipZeroThoughItsGradientsAreFarBelowATexel) {
  UseSquare(1024);
  const float step = 1.0F / (1024 * 256);
  EXPECT_TRUE(AllAre(DrawExactly(paged_, Card::Flat(step, step, 0, 0.75F)), GreyOf(0)));
}

}  // namespace
}  // namespace tessera::test
