#include <stb/stb_image.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <tuple>

#include "common/format/format.h"
#include "common/texels/codec.h"
#include "gtest/gtest.h"
#include "hwy/targets.h"
#include "tests/common/texels/images.h"
#include "tests/support/files.h"

namespace tessera::test {
namespace {

constexpr std::array<Quality, 2> kQualities = {Quality::kDefault, Quality::kHigh};
constexpr int kHalfOne = 0x3C00;
constexpr int kHalfInfinity = 0x7C00;
constexpr int kHalfNan = 0x7E00;

Strip RoundTrip(Format format, Quality quality, const Strip& strip) {
  return DecodeStrip(format, EncodeStrip(format, quality, strip));
}

Strip ConstantBlocks(const Strip& colors) {
  Strip strip;
  for (const Texel& color : colors) strip.insert(strip.end(), 16, color);
  return strip;
}

testing::AssertionResult Survives(Format format, const Strip& strip) {
  for (const Quality quality : kQualities) {
    const Strip result = RoundTrip(format, quality, strip);
    const auto [was, is] = std::ranges::mismatch(strip, result);
    if (was == strip.end()) continue;
    return testing::AssertionFailure()
           << InfoOf(format).name << " turned " << testing::PrintToString(*was) << " into "
           << testing::PrintToString(*is);
  }
  return testing::AssertionSuccess();
}

double RmsError(const Strip& a, const Strip& b, int channels) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    for (int c = 0; c < channels; ++c) sum += std::pow(a[i][c] - b[i][c], 2);
  }
  return std::sqrt(sum / (a.size() * channels));
}

TEST(Encoder, PlainFormatsAreCopiedRowByRow) {
  const Bytes texels = RandomBytes(3 * 50);
  Bytes stored(3 * 40);
  Encode(Format::kRgba16f, Quality::kDefault, texels.data(), 50, 5, 3, stored.data(), 40);
  EXPECT_EQ(std::memcmp(&stored[80], &texels[100], 40), 0);
  Bytes back(texels.size());
  Decode(Format::kRgba16f, stored.data(), 40, 5, 3, back.data(), 50);
  EXPECT_EQ(std::memcmp(&back[50], &texels[50], 40), 0);
  EXPECT_EQ(back[90], std::byte{0});
}

TEST(Encoder, SrgbFormatsStoreTheSameBlocksAsTheirTwins) {
  const Strip strip = VariedStrip(Format::kBc7, 50);
  for (const Format format : BlockFormats()) {
    const auto twin = FormatNamed(std::string(InfoOf(format).name) + "-srgb");
    if (!twin) continue;
    EXPECT_EQ(EncodeStrip(*twin, Quality::kDefault, strip),
              EncodeStrip(format, Quality::kDefault, strip));
  }
}

TEST(Encoder, EveryConstantByteIsExactInBc4Bc5AndBc7) {
  Strip any, one, two, signed_two;
  for (int v = 0; v < 256; ++v) {
    any.push_back({v, 255 - v, (7 * v) % 256, (11 * v) % 256});
    one.push_back({v, 0, 0, 255});
    two.push_back({v, 255 - v, 0, 255});
    if (v > 0) signed_two.push_back({v - 128, 128 - v, 0, 127});
  }
  EXPECT_TRUE(Survives(Format::kBc7, ConstantBlocks(any)));
  EXPECT_TRUE(Survives(Format::kBc4, ConstantBlocks(one)));
  EXPECT_TRUE(Survives(Format::kBc5, ConstantBlocks(two)));
  EXPECT_TRUE(Survives(Format::kBc5Signed, ConstantBlocks(signed_two)));
}

TEST(Encoder, EveryConstantThatBc1ToBc3CanHoldIsExact) {
  for (const Format format : {Format::kBc1, Format::kBc1a, Format::kBc2, Format::kBc3}) {
    EXPECT_TRUE(Survives(format, ConstantBlocks(DecodeStrip(format, RandomBytes(4096)))));
  }
}

TEST(Encoder, EveryConstantHalfIsExactInBc6h) {
  Strip positive, either;
  for (int v = 0; 3 * v <= kLargestHalf + 2; ++v) {
    const Texel texel = {v, v + kLargestHalf / 3, kLargestHalf - v, kHalfOne};
    positive.push_back(texel);
    either.push_back({v % 2 == 0 ? v : -v, -texel[1], texel[2], kHalfOne});
  }
  EXPECT_TRUE(Survives(Format::kBc6h, ConstantBlocks(positive)));
  EXPECT_TRUE(Survives(Format::kBc6hSigned, ConstantBlocks(either)));
}

TEST(Encoder, OpaqueAndTransparentTexelsStayExactlySo) {
  Strip strip = VariedStrip(Format::kBc7, 6000);
  // Also blocks where an extreme is one texel among values close to it.
  for (size_t i = 0; i < strip.size() / 3; ++i) {
    strip[i][3] = i / 16 % 2 == 0 ? strip[i][0] % 7 : 255 - strip[i][1] % 7;
  }
  for (const Format format : {Format::kBc1a, Format::kBc2, Format::kBc3, Format::kBc7}) {
    for (const Quality quality : kQualities) {
      const Strip result = RoundTrip(format, quality, strip);
      for (size_t i = 0; i < strip.size(); ++i) {
        if (strip[i][3] % 255 != 0) continue;
        ASSERT_EQ(result[i][3], strip[i][3]) << InfoOf(format).name << " texel " << i;
      }
    }
  }
}

TEST(Encoder, Bc1aCutsAtHalfAlphaAndHolesDoNotTintTheRest) {
  Strip strip(16, {255, 0, 255, 127});
  std::fill_n(strip.begin(), 5, Texel{0, 255, 0, 128});
  const Strip result = RoundTrip(Format::kBc1a, Quality::kDefault, strip);
  EXPECT_EQ(result[4], (Texel{0, 255, 0, 255}));
  EXPECT_EQ(result[5], (Texel{0, 0, 0, 0}));
}

TEST(Encoder, MasksKeepBothEndsOfTheirRange) {
  for (const auto& [format, bottom, top] :
       {std::tuple(Format::kBc4, 0, 255), std::tuple(Format::kBc4Signed, -127, 127)}) {
    const Strip strip = VariedStrip(format, 3000);
    for (const Quality quality : kQualities) {
      const Strip result = RoundTrip(format, quality, strip);
      for (size_t i = 0; i < strip.size(); ++i) {
        if (strip[i][0] != bottom && strip[i][0] != top) continue;
        ASSERT_EQ(result[i][0], strip[i][0]) << InfoOf(format).name << " texel " << i;
      }
    }
  }
}

TEST(Encoder, SignedMinus128MeansMinusOne) {
  const Strip result = RoundTrip(Format::kBc4Signed, Quality::kDefault, ConstantBlocks({{-128}}));
  EXPECT_EQ(result[0][0], -127);
}

TEST(Encoder, NanAndInfinityDoNotSpreadInBc6h) {
  Strip clean;
  for (int i = 0; i < 16; ++i) clean.push_back({kHalfOne + 20 * i, kHalfOne + 10 * i, kHalfOne, 0});
  Strip spoiled = clean;
  spoiled[0] = {kHalfNan, -kHalfNan, -kHalfInfinity, 0};
  spoiled[15] = {kHalfInfinity, kHalfInfinity, kHalfNan, 0};
  for (const Format format : {Format::kBc6h, Format::kBc6hSigned}) {
    EXPECT_LT(RmsError(RoundTrip(format, Quality::kDefault, spoiled), clean, 3), 10);
    const Strip all_bad = ConstantBlocks({{kHalfNan, kHalfInfinity, -kHalfInfinity}});
    const int lowest = format == Format::kBc6h ? 0 : -kLargestHalf;
    EXPECT_EQ(RoundTrip(format, Quality::kDefault, all_bad)[7],
              (Texel{0, kLargestHalf, lowest, kHalfOne}));
  }
}

TEST(Encoder, Bc6hMakesNoTexelMuchBrighterThanItsBlock) {
  const Strip strip = VariedStrip(Format::kBc6h, 4000);
  const Strip result = RoundTrip(Format::kBc6h, Quality::kDefault, strip);
  constexpr int kStop = 0x400;
  for (size_t first = 0; first < strip.size(); first += 16) {
    for (int c = 0; c < 3; ++c) {
      const auto brightest = [&](const Strip& of) {
        return std::ranges::max(std::span(of).subspan(first, 16), {},
                                [c](const Texel& t) { return t[c]; })[c];
      };
      ASSERT_LT(brightest(result), brightest(strip) + kStop * 2 / 3) << "texel " << first;
    }
  }
}

TEST(Encoder, ErrorIsSmallAndSmallerAtHighQuality) {
  struct Case {
    Format format;
    int channels;
    double limit;  // A tenth above what the encoder reaches.
  };
  for (const auto& [format, channels, limit] :
       {Case{Format::kBc1, 3, 6}, Case{Format::kBc2, 4, 5.5}, Case{Format::kBc3, 4, 5.5},
        Case{Format::kBc4, 1, 1.1}, Case{Format::kBc4Signed, 1, 1.1}, Case{Format::kBc5, 2, 1.1},
        Case{Format::kBc5Signed, 2, 1.1}, Case{Format::kBc6h, 3, 185},
        Case{Format::kBc6hSigned, 3, 380}, Case{Format::kBc7, 4, 2.4}}) {
    const Strip strip = VariedStrip(format, 3000);
    const double usual = RmsError(RoundTrip(format, Quality::kDefault, strip), strip, channels);
    EXPECT_LT(usual, limit) << InfoOf(format).name;
    EXPECT_LT(RmsError(RoundTrip(format, Quality::kHigh, strip), strip, channels), usual)
        << InfoOf(format).name;
  }
}

TEST(Encoder, ABlocksBytesDoNotDependOnItsNeighbours) {
  for (const Format format : BlockFormats()) {
    const Strip strip = VariedStrip(format, 1500);
    const size_t bytes = InfoOf(format).block_bytes;
    for (const Quality quality : kQualities) {
      const Bytes together = EncodeStrip(format, quality, strip);
      for (size_t block = 0; block < 1500; block += 3) {
        const Bytes alone =
            EncodeStrip(format, quality, {&strip[16 * block], &strip[16 * block] + 16});
        ASSERT_EQ(std::memcmp(alone.data(), &together[block * bytes], bytes), 0)
            << InfoOf(format).name << " block " << block;
      }
    }
  }
}

TEST(Encoder, TouchesOnlyItsRectangleWhateverThePitchAndAlignment) {
  constexpr size_t kTexelPitch = 12 * 8 + 5;
  constexpr size_t kBlockPitch = 3 * 16 + 3;
  const Bytes texels = RandomBytes(1 + 8 * kTexelPitch);
  for (const Format format : BlockFormats()) {
    const size_t bytes = InfoOf(format).block_bytes;
    const size_t row_bytes = TexelTypeOf(format) == TexelType::kHalf ? 32 : 16;
    Bytes whole(1 + 2 * kBlockPitch, std::byte{0xA5});
    Bytes expected = whole;
    Encode(format, Quality::kDefault, &texels[1], kTexelPitch, 12, 8, &whole[1], kBlockPitch);
    for (size_t i = 0; i < 6; ++i) {
      Bytes block(bytes);
      Encode(format, Quality::kDefault, &texels[1 + i / 3 * 4 * kTexelPitch + i % 3 * row_bytes],
             kTexelPitch, 4, 4, block.data(), 0);
      std::ranges::copy(block, &expected[1 + i / 3 * kBlockPitch + i % 3 * bytes]);
    }
    EXPECT_EQ(whole, expected) << InfoOf(format).name;
  }
}

TEST(Encoder, EveryInstructionSetGivesTheSameBytes) {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  if (targets.size() < 2) GTEST_SKIP() << "this CPU runs only one of them";
  for (const Format format : BlockFormats()) {
    Strip strip = VariedStrip(format, 3001);
    // Any bits at all, which in half floats includes NaN.
    const Bytes noise = RandomBytes(200 * 16 * sizeof(Texel));
    std::memcpy(strip.data(), noise.data(), noise.size());
    for (const Quality quality : kQualities) {
      const Bytes expected = EncodeStrip(format, quality, strip);
      for (const int64_t target : std::span(targets).subspan(1)) {
        hwy::SetSupportedTargetsForTest(target);
        EXPECT_TRUE(EncodeStrip(format, quality, strip) == expected)
            << InfoOf(format).name << " on " << hwy::TargetName(target);
      }
      hwy::SetSupportedTargetsForTest(0);
    }
  }
}

TEST(Encoder, Bc7ReachesThePsnrOfBc7fByDefaultAndOfBc7encAtHighQuality) {
  SKIP_WITHOUT_SHARED_DATA();
  struct Case {
    const char* path;
    std::array<double, 2> decibels;
  };
  for (const auto& [path, decibels] :
       {Case{"kodak/kodim03.png", {46.22, 47.39}}, Case{"kodak/kodim05.png", {40.90, 42.09}},
        Case{"kodak/kodim23.png", {45.35, 46.29}},
        Case{"boombox/BoomBox_baseColor.png", {49.37, 51.86}},
        Case{"planet/bmng.jpg", {47.47, 48.79}}}) {
    int width = 0;
    int height = 0;
    const std::unique_ptr<uint8_t, void (*)(void*)> texels(
        stbi_load(SharedPath(std::string("data/materials/") + path).c_str(), &width, &height,
                  nullptr, 4),
        stbi_image_free);
    ASSERT_NE(texels, nullptr) << path;
    Bytes blocks(ImageBytes(Format::kBc7, width, height));
    Bytes decoded(4 * blocks.size());
    for (size_t q = 0; q < kQualities.size(); ++q) {
      Encode(Format::kBc7, kQualities[q], reinterpret_cast<const std::byte*>(texels.get()),
             4 * width, width, height, blocks.data(), 4 * width);
      Decode(Format::kBc7, blocks.data(), 4 * width, width, height, decoded.data(), 4 * width);
      int64_t sum = 0;
      for (size_t i = 0; i < decoded.size(); ++i) {
        const int64_t miss = static_cast<int>(decoded[i]) - texels.get()[i];
        sum += miss * miss;
      }
      EXPECT_GE(10 * std::log10(255.0 * 255 * 3 * width * height / sum), decibels[q]) << path;
    }
  }
}

}  // namespace
}  // namespace tessera::test
