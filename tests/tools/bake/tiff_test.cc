// TIFF files of every kind of sample, and GeoTIFF's holes. They are written here, by libtiff.
#include <tiffio.h>

#include <cmath>
#include <random>

#include "absl/strings/str_format.h"
#include "tests/tools/bake/fixture.h"
#include "tests/tools/bake/tiff_files.h"

namespace tessera::bake {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

class Tiff : public BakeTest {
 protected:
  Status BakeTiff(const std::vector<TiffImage>& images, const std::string& name = "a.tif") {
    WriteTiff(dir_ / name, images);
    return BakeFiles({dir_ / name});
  }
};

TEST_F(Tiff, EverySampleTypeAndLayoutGivesItsValues) {
  options_ = {.usage = Usage::kData, .format = Format::kRgba16f, .alpha = AlphaMode::kData};
  std::mt19937 random(16);
  for (const auto& [number, bits] : {std::pair{SAMPLEFORMAT_UINT, 8},
                                     {SAMPLEFORMAT_UINT, 16},
                                     {SAMPLEFORMAT_UINT, 32},
                                     {SAMPLEFORMAT_INT, 8},
                                     {SAMPLEFORMAT_INT, 16},
                                     {SAMPLEFORMAT_INT, 32},
                                     {SAMPLEFORMAT_IEEEFP, 32},
                                     {SAMPLEFORMAT_IEEEFP, 64}}) {
    for (uint32_t kind = 0; kind < 16; ++kind) {
      TiffImage image{.width = 33 + kind,
                      .height = 70,
                      .channels = 1 + kind % 4,
                      .number = number,
                      .bits = bits,
                      .tiled = (kind & 4) != 0,
                      .planar = (kind & 8) != 0,
                      .big_endian = random() % 2 == 0};
      const bool measure = number == SAMPLEFORMAT_INT && bits > 8 && image.channels == 1;
      const double one = number == SAMPLEFORMAT_IEEEFP || measure
                             ? 1
                             : std::ldexp(1, number == SAMPLEFORMAT_INT ? bits - 1 : bits) - 1;
      std::uniform_real_distribution<double> any(number == SAMPLEFORMAT_UINT ? 0 : -1, 1);
      std::vector<double> values(size_t{image.width} * image.height * image.channels);
      for (double& value : values) {
        value = any(random) * (measure ? 999 : one);
        if (number != SAMPLEFORMAT_IEEEFP) value = std::round(value);
      }
      image.value = [&](uint32_t x, uint32_t y, uint32_t c) {
        return values[(y * image.width + x) * image.channels + c];
      };
      const Image expected(image.width, image.height, [&](uint32_t x, uint32_t y) {
        const auto at = [&](uint32_t c) { return static_cast<float>(image.value(x, y, c) / one); };
        const uint32_t green = image.channels < 3 ? 0 : 1;
        return Color{at(0), at(green), at(2 * green),
                     image.channels % 2 == 0 ? at(image.channels - 1) : 1};
      });
      SCOPED_TRACE(absl::StrFormat("format %d, %d bits, kind %d", number, bits, kind));
      ASSERT_OK(BakeTiff({image}));
      EXPECT_LT(GreatestDifference(Level(0), expected), 0.0003);
    }
  }
}

TEST_F(Tiff, DepthsStayBelowSeaLevel) {
  const auto coast = [](uint32_t x, uint32_t, uint32_t) { return x == 0 ? -12.0 : 2000.0; };
  for (const char* name : {"n40.tif", "n40_height.tif"}) {
    ASSERT_OK(BakeTiff({{.number = SAMPLEFORMAT_INT, .bits = 16, .value = coast}}, name));
    EXPECT_EQ(Level(0).at(0, 0)[0], -12) << name;
    EXPECT_EQ(Level(0).at(1, 0)[0], 2000) << name;
  }
}

TEST_F(Tiff, NodataStaysOutOfTheMips) {
  for (const auto& [text, hole] : {std::pair{"-9999", -9999.0},
                                   {"nan", NAN},
                                   {"-3.4028234663852886e+38", -3.4028234663852886e+38}}) {
    const auto value = [&](uint32_t x, uint32_t y, uint32_t) { return x + y < 50 ? hole : 1500; };
    ASSERT_OK(
        BakeTiff({{.number = SAMPLEFORMAT_IEEEFP, .bits = 32, .nodata = text, .value = value}}));
    EXPECT_EQ(Level(0).at(0, 0)[3], 0) << text;
    EXPECT_THAT(Level(0).at(49, 0), ElementsAre(1500, 1500, 1500, 0)) << "no cliff at the rim";
    EXPECT_EQ(Level(6).at(0, 0)[0], 1500) << text;
  }
}

TEST_F(Tiff, NodataAMaskAndMissingBlocksAreTransparentInColour) {
  options_.format = Format::kRgba8;
  // One band alone with the nodata value makes no hole.
  const auto right_half = [](uint32_t x, uint32_t, uint32_t c) { return x < 32 ? 0 : 100.0 * c; };
  const auto everywhere = [](uint32_t, uint32_t, uint32_t c) { return 100.0 * c; };
  const TiffImage mask{
      .bits = 1, .tiled = true, .is_mask = true, .value = [](uint32_t x, uint32_t, uint32_t) {
        return x < 32 ? 0 : 1;
      }};
  const std::vector<std::vector<TiffImage>> files = {
      {{.channels = 3, .nodata = "0", .value = right_half}},
      {{.channels = 3, .value = everywhere}, mask},
      {{.channels = 3, .tiled = true, .sparse = true, .nodata = "0", .value = right_half}}};
  for (const std::vector<TiffImage>& file : files) {
    ASSERT_OK(BakeTiff(file));
    EXPECT_EQ(Level(0).at(31, 9)[3], 0);
    EXPECT_THAT(Level(0).at(32, 9), ElementsAre(0, 100, 200, 255));
    EXPECT_THAT(Level(6).colors, Each(Pointwise(FloatNear(1), Color{0, 100, 200, 127.5})));
  }

  ASSERT_OK(BakeTiff({{.channels = 3, .tiled = true, .sparse = true, .value = right_half}}));
  EXPECT_THAT(Level(0).at(31, 9), ElementsAre(0, 0, 0, 255));
  EXPECT_THAT(Level(0).at(32, 9), ElementsAre(0, 100, 200, 255));
}

TEST_F(Tiff, DamagedDoublesAreAnError) {
  WriteTiff(
      dir_ / "a.tif",
      {{.number = SAMPLEFORMAT_IEEEFP, .bits = 64, .value = [](uint32_t x, uint32_t y, uint32_t) {
          return x * 0.1 + y;
        }}});
  EXPECT_ERROR(
      BakeFiles({Save("hit.tif", test::ReadFile(dir_ / "a.tif").replace(40, 40, 40, 'x'))}),
      "damaged");
}

}  // namespace
}  // namespace tessera::bake
