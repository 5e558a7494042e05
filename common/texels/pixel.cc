#include "common/texels/pixel.h"

#define IMATH_HALF_NO_LOOKUP_TABLE
#include <Imath/half.h>

#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "common/format/format.h"

namespace tessera::texels {
namespace {

using Integers = int32_t __attribute__((vector_size(16)));

constexpr Pixel kOnes = {1, 1, 1, 1};
constexpr int kTableTop = 65535;

// Rounds a pixel, clamped to 0..1, to so many steps in each channel.
Integers Quantize(Pixel pixel, Pixel steps) {
  return __builtin_convertvector(Min(Max(pixel, Pixel{}), kOnes) * steps + 0.5F, Integers);
}

// Made at first use, without a lock that a forked child could find taken, and never freed.
template <auto kMake>
const auto* Table() {
  using Values = decltype(kMake());
  static constinit std::atomic<const Values*> table = nullptr;
  const Values* known = table.load();
  if (known != nullptr) return known->data();
  auto made = std::make_unique<Values>(kMake());
  return (table.compare_exchange_strong(known, made.get()) ? made.release() : known)->data();
}

template <int kTop, bool kDecodeSrgb>
std::vector<float> MakeValueTable() {
  std::vector<float> table(kTop + 1);
  for (int i = 0; i <= kTop; ++i)
    table[i] = kDecodeSrgb ? SrgbToLinear(i / float{kTop}) : i / float{kTop};
  return table;
}

std::vector<uint8_t> MakeLinearToSrgbTable() {
  std::vector<uint8_t> table;
  for (int code = 0; code < 255; ++code)
    table.resize(std::ceil(SrgbToLinear((code + 0.5F) / 255) * kTableTop), code);
  table.resize(kTableTop + 1, 255);
  return table;
}

}  // namespace

float HalfToFloat(uint16_t half) { return imath_half_to_float(half); }

bool HalfHolds(float value) { return HalfToFloat(imath_float_to_half(value)) == value; }

float SrgbToLinear(float encoded) {
  return encoded <= 0.04045F ? encoded / 12.92F : std::pow((encoded + 0.055) / 1.055, 2.4);
}

const float* SrgbToLinearTable() { return Table<MakeValueTable<kTableTop, true>>(); }

const float* ByteTable(bool decode_srgb) {
  return decode_srgb ? Table<MakeValueTable<255, true>>() : Table<MakeValueTable<255, false>>();
}

void TexelsToPixels(TexelType type, const std::byte* texels, std::span<Pixel> pixels) {
  for (Pixel& pixel : pixels) {
    if (type == TexelType::kHalf) {
      std::array<uint16_t, 4> halves;
      std::memcpy(halves.data(), texels, sizeof halves);
      for (int c = 0; c < 4; ++c) pixel[c] = HalfToFloat(halves[c]);
    } else if (type == TexelType::kSnorm8) {
      for (int c = 0; c < 4; ++c) pixel[c] = static_cast<int8_t>(texels[c]);
      pixel = Max(pixel / 127, -kOnes);
    } else {
      for (int c = 0; c < 4; ++c) pixel[c] = static_cast<uint8_t>(texels[c]);
      pixel /= 255;
    }
    texels += TexelBytes(type);
  }
}

void PixelsToTexels(std::span<const Pixel> pixels, TexelType type, std::byte* texels) {
  for (const Pixel pixel : pixels) {
    if (type == TexelType::kHalf) {
      const Pixel finite = Finite(pixel);
      std::array<uint16_t, 4> halves;
      for (int c = 0; c < 4; ++c) halves[c] = imath_float_to_half(finite[c]);
      std::memcpy(texels, halves.data(), sizeof halves);
    } else {
      const Integers codes = type == TexelType::kSnorm8
                                 ? Quantize(pixel * 0.5F + 0.5F, kOnes * 254) - 127
                                 : Quantize(pixel, kOnes * 255);
      for (int c = 0; c < 4; ++c) texels[c] = static_cast<std::byte>(codes[c]);
    }
    texels += TexelBytes(type);
  }
}

void PixelsToSrgbTexels(std::span<const Pixel> pixels, std::byte* texels) {
  const uint8_t* table = Table<MakeLinearToSrgbTable>();
  for (const Pixel pixel : pixels) {
    const Integers steps = Quantize(pixel, Pixel{kTableTop, kTableTop, kTableTop, 255});
    const uint32_t texel = table[steps[0]] | table[steps[1]] << 8 | table[steps[2]] << 16 |
                           static_cast<uint32_t>(steps[3]) << 24;
    std::memcpy(texels, &texel, sizeof texel);
    texels += sizeof texel;
  }
}

void SampleTexels(Format format, const std::byte* texels, std::span<Pixel> pixels) {
  TexelsToPixels(TexelTypeOf(format), texels, pixels);
  const bool srgb = InfoOf(format).srgb;
  const uint32_t channels = ChannelCount(format);
  for (Pixel& pixel : pixels) {
    for (uint32_t c = 0; srgb && c < 3; ++c) pixel[c] = SrgbToLinear(pixel[c]);
    for (uint32_t c = channels; c < 4; ++c) pixel[c] = c == 3 ? 1 : 0;
  }
}

Format WithSrgb(Format format, bool srgb) {
  const std::string name = InfoOf(format).name;
  return FormatNamed(name.substr(0, name.find("-srgb")) + (srgb ? "-srgb" : "")).value_or(format);
}

uint32_t ChannelCount(Format format) {
  switch (format) {
    case Format::kBc4:
    case Format::kBc4Signed:
      return 1;
    case Format::kBc5:
    case Format::kBc5Signed:
      return 2;
    case Format::kBc1:
    case Format::kBc1Srgb:
    case Format::kBc6h:
    case Format::kBc6hSigned:
      return 3;
    default:
      return 4;
  }
}

}  // namespace tessera::texels
