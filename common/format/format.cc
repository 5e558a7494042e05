#include "common/format/format.h"

#include <array>

namespace tessera {
namespace {

constexpr std::array<FormatInfo, 20> kFormats = {{
    {Format::kRgba8, "rgba8", 1, 4, false, 37},
    {Format::kRgba8Srgb, "rgba8-srgb", 1, 4, true, 43},
    {Format::kRgba8Signed, "rgba8-signed", 1, 4, false, 38},
    {Format::kRgba16f, "rgba16f", 1, 8, false, 97},
    {Format::kBc1, "bc1", 4, 8, false, 131},
    {Format::kBc1Srgb, "bc1-srgb", 4, 8, true, 132},
    {Format::kBc1a, "bc1a", 4, 8, false, 133},
    {Format::kBc1aSrgb, "bc1a-srgb", 4, 8, true, 134},
    {Format::kBc2, "bc2", 4, 16, false, 135},
    {Format::kBc2Srgb, "bc2-srgb", 4, 16, true, 136},
    {Format::kBc3, "bc3", 4, 16, false, 137},
    {Format::kBc3Srgb, "bc3-srgb", 4, 16, true, 138},
    {Format::kBc4, "bc4", 4, 8, false, 139},
    {Format::kBc4Signed, "bc4-signed", 4, 8, false, 140},
    {Format::kBc5, "bc5", 4, 16, false, 141},
    {Format::kBc5Signed, "bc5-signed", 4, 16, false, 142},
    {Format::kBc6h, "bc6h", 4, 16, false, 143},
    {Format::kBc6hSigned, "bc6h-signed", 4, 16, false, 144},
    {Format::kBc7, "bc7", 4, 16, false, 145},
    {Format::kBc7Srgb, "bc7-srgb", 4, 16, true, 146},
}};

size_t IndexOf(Format format) { return static_cast<size_t>(format) - 1; }

}  // namespace

std::span<const FormatInfo> AllFormats() { return kFormats; }

bool IsValid(Format format) { return IndexOf(format) < kFormats.size(); }

const FormatInfo& InfoOf(Format format) { return kFormats[IndexOf(format)]; }

std::optional<Format> FormatNamed(std::string_view name) {
  for (const FormatInfo& info : kFormats) {
    if (name == info.name) return info.format;
  }
  return std::nullopt;
}

uint64_t ImageBytes(Format format, uint32_t width, uint32_t height) {
  const FormatInfo& info = InfoOf(format);
  const uint64_t edge = info.block_edge;
  return ((width + edge - 1) / edge) * ((height + edge - 1) / edge) * info.block_bytes;
}

}  // namespace tessera
