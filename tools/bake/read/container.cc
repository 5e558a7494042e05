#include "tools/bake/read/container.h"

#include <string_view>

#include "absl/strings/str_format.h"
#include "common/format/format.h"

namespace tessera::bake {
namespace {

using enum TexelCoding::Number;

struct PlainFormat {
  uint32_t dxgi;  // 0 where the API has no such format.
  uint32_t vulkan;
  std::string_view order;  // From the lowest bits up; x is unused.
  std::array<uint8_t, 4> bits;
  TexelCoding::Number number = kUnorm;
  bool srgb = false;
};

constexpr PlainFormat kPlainFormats[] = {
    {61, 9, "r", {8}},
    {63, 10, "r", {8}, kSnorm},
    {0, 15, "r", {8}, kUnorm, true},
    {65, 1000470001, "a", {8}},
    {49, 16, "rg", {8, 8}},
    {51, 17, "rg", {8, 8}, kSnorm},
    {0, 22, "rg", {8, 8}, kUnorm, true},
    {0, 23, "rgb", {8, 8, 8}},
    {0, 24, "rgb", {8, 8, 8}, kSnorm},
    {0, 29, "rgb", {8, 8, 8}, kUnorm, true},
    {0, 30, "bgr", {8, 8, 8}},
    {0, 36, "bgr", {8, 8, 8}, kUnorm, true},
    {28, 37, "rgba", {8, 8, 8, 8}},
    {31, 38, "rgba", {8, 8, 8, 8}, kSnorm},
    {29, 43, "rgba", {8, 8, 8, 8}, kUnorm, true},
    {87, 44, "bgra", {8, 8, 8, 8}},
    {91, 50, "bgra", {8, 8, 8, 8}, kUnorm, true},
    {88, 0, "bgrx", {8, 8, 8, 8}},
    {93, 0, "bgrx", {8, 8, 8, 8}, kUnorm, true},
    {0, 2, "abgr", {4, 4, 4, 4}},
    {0, 3, "argb", {4, 4, 4, 4}},
    {115, 1000340000, "bgra", {4, 4, 4, 4}},
    {85, 4, "bgr", {5, 6, 5}},
    {0, 5, "rgb", {5, 6, 5}},
    {0, 6, "abgr", {1, 5, 5, 5}},
    {86, 8, "bgra", {5, 5, 5, 1}},
    {0, 58, "bgra", {10, 10, 10, 2}},
    {24, 64, "rgba", {10, 10, 10, 2}},
    {56, 70, "r", {16}},
    {58, 71, "r", {16}, kSnorm},
    {54, 76, "r", {16}, kFloat},
    {35, 77, "rg", {16, 16}},
    {37, 78, "rg", {16, 16}, kSnorm},
    {34, 83, "rg", {16, 16}, kFloat},
    {0, 84, "rgb", {16, 16, 16}},
    {0, 90, "rgb", {16, 16, 16}, kFloat},
    {11, 91, "rgba", {16, 16, 16, 16}},
    {13, 92, "rgba", {16, 16, 16, 16}, kSnorm},
    {10, 97, "rgba", {16, 16, 16, 16}, kFloat},
    {41, 100, "r", {32}, kFloat},
    {16, 103, "rg", {32, 32}, kFloat},
    {6, 106, "rgb", {32, 32, 32}, kFloat},
    {2, 109, "rgba", {32, 32, 32, 32}, kFloat},
    {26, 122, "rgb", {11, 11, 10}, kFloat},
    {67, 123, "rgbx", {9, 9, 9, 5}, kSharedExponent},
};

// Direct3D has one BC1, with alpha, so that comes first.
constexpr std::pair<uint32_t, Format> kDxgiBlockFormats[] = {
    {71, Format::kBc1a}, {72, Format::kBc1aSrgb},  {71, Format::kBc1},  {72, Format::kBc1Srgb},
    {74, Format::kBc2},  {75, Format::kBc2Srgb},   {77, Format::kBc3},  {78, Format::kBc3Srgb},
    {80, Format::kBc4},  {81, Format::kBc4Signed}, {83, Format::kBc5},  {84, Format::kBc5Signed},
    {98, Format::kBc7},  {99, Format::kBc7Srgb},   {95, Format::kBc6h}, {96, Format::kBc6hSigned},
};

TexelCoding BlockCoding(Format format) { return {.blocks = format, .srgb = InfoOf(format).srgb}; }

std::optional<TexelCoding> PlainCoding(uint32_t PlainFormat::* api, uint32_t number) {
  const PlainFormat* format = std::ranges::find(kPlainFormats, number, api);
  if (number == 0 || format == std::end(kPlainFormats)) return std::nullopt;
  TexelCoding coding{.number = format->number, .srgb = format->srgb};
  uint8_t shift = 0;
  for (size_t i = 0; i < format->order.size(); shift += format->bits[i++]) {
    const size_t channel = std::string_view("rgba").find(format->order[i]);
    if (channel < 4) coding.rgba[channel] = {shift, format->bits[i]};
  }
  coding.pixel_bytes = shift / 8;
  return coding;
}

}  // namespace

uint64_t TexelCoding::LevelBytes(uint32_t width, uint32_t height) const {
  return blocks ? ImageBytes(*blocks, width, height) : uint64_t{width} * height * pixel_bytes;
}

std::optional<TexelCoding> CodingOfDxgiFormat(uint32_t dxgi_format) {
  for (const auto& [number, format] : kDxgiBlockFormats) {
    if (number == dxgi_format) return BlockCoding(format);
  }
  return PlainCoding(&PlainFormat::dxgi, dxgi_format);
}

std::optional<TexelCoding> CodingOfVulkanFormat(uint32_t vulkan_format) {
  for (const FormatInfo& info : AllFormats()) {
    if (info.block_edge > 1 && info.vulkan_format == vulkan_format) return BlockCoding(info.format);
  }
  return PlainCoding(&PlainFormat::vulkan, vulkan_format);
}

uint32_t DxgiFormatOf(Format format) {
  for (const auto& [number, block_format] : kDxgiBlockFormats) {
    if (block_format == format) return number;
  }
  return std::ranges::find(kPlainFormats, InfoOf(format).vulkan_format, &PlainFormat::vulkan)->dxgi;
}

Status Unsupported(const std::string& things) {
  return UnimplementedError(things + " are not supported");
}

Status CheckImageSize(uint32_t width, uint32_t height) {
  if (std::min(width, height) > 0 && std::max(width, height) <= kMaxTextureSize) return OkStatus();
  return InvalidArgumentError(absl::StrFormat(
      "an image measures 1 to %d pixels a side, not %d x %d", kMaxTextureSize, width, height));
}

Result<std::span<const std::byte>> Slice(std::span<const std::byte> file, uint64_t offset,
                                         uint64_t size, const std::string& what) {
  if (offset > file.size() || size > file.size() - offset)
    return DataLossError("the file is truncated: it ends before " + what + " does");
  return file.subspan(offset, size);
}

}  // namespace tessera::bake
