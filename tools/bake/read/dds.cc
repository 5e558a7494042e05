#include "tools/bake/read/dds.h"

#include <bit>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/format/format.h"

namespace tessera::bake {
namespace {

constexpr uint32_t FourCc(std::string_view code) {
  return code[0] | code[1] << 8 | code[2] << 16 | code[3] << 24;
}

struct Header {
  uint32_t magic;
  uint32_t size;
  uint32_t flags;
  uint32_t height;
  uint32_t width;
  uint32_t pitch_or_bytes;
  uint32_t depth;
  uint32_t mip_count;
  std::array<uint32_t, 11> reserved;
  uint32_t pixel_format_size;
  uint32_t pixel_flags;
  uint32_t four_cc;
  uint32_t pixel_bits;
  std::array<uint32_t, 4> masks;
  uint32_t caps;
  uint32_t caps2;
  std::array<uint32_t, 3> unused;
};

struct Dx10Header {
  uint32_t dxgi_format;
  uint32_t dimension;
  uint32_t flags;
  uint32_t array_size;
  uint32_t alpha_mode;
};

static_assert(sizeof(Header) == 128 && sizeof(Dx10Header) == 20);

// Header::flags
constexpr uint32_t kRequiredFlags = 0x1007;
constexpr uint32_t kHasPitch = 0x8;
constexpr uint32_t kHasMipCount = 0x20000;
constexpr uint32_t kHasLinearSize = 0x80000;
constexpr uint32_t kHasDepth = 0x800000;
// Header::pixel_flags
constexpr uint32_t kHasAlpha = 0x1;
constexpr uint32_t kAlphaOnly = 0x2;
constexpr uint32_t kHasFourCc = 0x4;
constexpr uint32_t kPalette = 0x28;
constexpr uint32_t kRgb = 0x40;
constexpr uint32_t kYuv = 0x200;
constexpr uint32_t kLuminance = 0x20000;
constexpr uint32_t kBumpLuminance = 0x40000;
constexpr uint32_t kSigned = 0x80000;
constexpr uint32_t kNormalMap = 0x80000000;  // NVIDIA's tools set it.
// Header::caps and caps2
constexpr uint32_t kTexture = 0x1000;
constexpr uint32_t kCubeMap = 0x200;
constexpr uint32_t kVolume = 0x200000;
// Dx10Header
constexpr uint32_t kTexture2d = 3;
constexpr uint32_t kTexture3d = 4;
constexpr uint32_t kDx10CubeMap = 0x4;
constexpr uint32_t kPremultipliedMode = 2;
constexpr uint32_t kOpaqueMode = 3;

// With their DXGI equals. The small numbers are D3DFORMAT values.
constexpr std::pair<uint32_t, uint32_t> kFourCcs[] = {
    {FourCc("DXT1"), 71},
    {FourCc("DXT2"), 74},
    {FourCc("DXT3"), 74},
    {FourCc("DXT4"), 77},
    {FourCc("DXT5"), 77},
    {FourCc("ATI1"), 80},
    {FourCc("BC4U"), 80},
    {FourCc("BC4S"), 81},
    {FourCc("ATI2"), 83},
    {FourCc("BC5U"), 83},
    {FourCc("BC5S"), 84},
    {FourCc("RXGB"), 77},
    {36, 11},
    {110, 13},
    {111, 54},
    {112, 34},
    {113, 10},
    {114, 41},
    {115, 16},
    {116, 2},
};

// Typeless formats, with the type that programs take them for.
constexpr std::pair<uint32_t, uint32_t> kTypeless[] = {{27, 28}, {70, 71}, {73, 74}, {76, 77},
                                                       {79, 80}, {82, 83}, {90, 87}, {92, 88},
                                                       {94, 95}, {97, 98}};

std::optional<uint32_t> LookUp(std::span<const std::pair<uint32_t, uint32_t>> table, uint32_t key) {
  for (const auto& [from, to] : table) {
    if (from == key) return to;
  }
  return std::nullopt;
}

Status ReadDx10Format(const Dx10Header& header, Container& container) {
  if ((header.flags & kDx10CubeMap) != 0) return Unsupported("cube maps");
  if (header.dimension == kTexture3d) return Unsupported("volume textures");
  if (header.array_size > 1) return Unsupported("texture arrays");
  const uint32_t number = header.dxgi_format;
  if (number >= 133 && number <= 187) return Unsupported("ASTC textures");
  const std::optional<uint32_t> typed = LookUp(kTypeless, number);
  const std::optional<TexelCoding> coding = CodingOfDxgiFormat(typed.value_or(number));
  if (!coding) return Unsupported(absl::StrCat("DDS files of DXGI format ", number));
  container.coding = *coding;
  if (!typed) container.color_space = coding->srgb ? ColorSpace::kSrgb : ColorSpace::kLinear;
  if (header.alpha_mode % 8 == kPremultipliedMode) container.alpha = AlphaLabel::kPremultiplied;
  if (header.alpha_mode % 8 == kOpaqueMode) container.alpha = AlphaLabel::kMaybePadding;
  return OkStatus();
}

Status ReadFourCc(const Header& header, Container& container) {
  const uint32_t code = header.four_cc;
  const std::optional<uint32_t> dxgi_format = LookUp(kFourCcs, code);
  if (!dxgi_format) {
    const auto letters = std::bit_cast<std::array<char, 4>>(code);
    return Unsupported("DDS files of format " +
                       (code < 256 ? absl::StrCat(code) : std::string(letters.data(), 4)));
  }
  container.coding = *CodingOfDxgiFormat(*dxgi_format);
  if (code == FourCc("DXT2") || code == FourCc("DXT4"))
    container.alpha = AlphaLabel::kPremultiplied;
  if (code == FourCc("RXGB")) container.swizzle = "agb1";
  return OkStatus();
}

Status ReadMasks(const Header& header, Container& container) {
  const uint32_t flags = header.pixel_flags;
  if ((flags & kPalette) != 0) return Unsupported("DDS files with a palette");
  if ((flags & (kYuv | kBumpLuminance)) != 0)
    return Unsupported("YUV and bump-luminance DDS files");
  Status damaged = DataLossError("the header's pixel format is damaged");
  if (header.pixel_bits % 8 != 0 || header.pixel_bits == 0 || header.pixel_bits > 32)
    return damaged;

  std::array<uint32_t, 4> masks = header.masks;
  const bool lacks_flags = (flags & (kRgb | kLuminance | kAlphaOnly | kSigned)) == 0;
  if ((flags & (kHasAlpha | kAlphaOnly | kSigned)) == 0 && !lacks_flags) masks[3] = 0;
  if ((flags & (kAlphaOnly | kRgb | kLuminance)) == kAlphaOnly) masks = {0, 0, 0, masks[3]};
  if ((flags & kLuminance) != 0) {
    // Some writers give luminance the masks of a 32-bit pixel.
    const bool fits =
        masks[0] != 0 && std::cmp_less_equal(std::bit_width(masks[0]), header.pixel_bits);
    if (!fits) masks = {0xff, 0, 0, header.pixel_bits == 16 ? 0xff00U : 0};
    masks[1] = masks[2] = 0;
    if (header.pixel_bits == 8 && masks[0] == 0xff) masks[3] = 0;
  }
  if (masks[0] != 0 && masks[1] == 0 && masks[2] == 0) container.swizzle = "rrra";

  TexelCoding& coding = container.coding;
  coding.pixel_bytes = header.pixel_bits / 8;
  if ((flags & kSigned) != 0) coding.number = TexelCoding::Number::kSnorm;
  for (size_t c = 0; c < 4; ++c) {
    if (masks[c] == 0) continue;
    const uint8_t shift = std::countr_zero(masks[c]);
    const uint8_t bits = std::popcount(masks[c]);
    if (bits != std::countr_one(masks[c] >> shift) || uint32_t{shift} + bits > header.pixel_bits)
      return damaged;
    coding.rgba[c] = {shift, bits};
  }
  return masks == std::array<uint32_t, 4>{} ? damaged : OkStatus();
}

}  // namespace

Result<Container> ParseDds(std::span<const std::byte> file) {
  ASSIGN_OR_RETURN(const Header header, RecordAt<Header>(file, 0));
  if (header.magic != FourCc("DDS ") || header.size != sizeof header - sizeof header.magic)
    return DataLossError("the DDS header is damaged");
  if ((header.caps2 & kCubeMap) != 0) return Unsupported("cube maps");
  if (header.depth > 1 && ((header.caps2 & kVolume) != 0 || (header.flags & kHasDepth) != 0))
    return Unsupported("volume textures");
  RETURN_IF_ERROR(CheckImageSize(header.width, header.height));

  // Writers forget flags, so a field that is filled in counts without its flag.
  Container container{.width = header.width, .height = header.height};
  uint64_t offset = sizeof header;
  const bool has_masks = (header.pixel_flags & (kRgb | kLuminance | kAlphaOnly | kSigned)) != 0;
  if (header.four_cc == 0 || (has_masks && (header.pixel_flags & kHasFourCc) == 0)) {
    RETURN_IF_ERROR(ReadMasks(header, container));
  } else if (header.four_cc == FourCc("DX10")) {
    ASSIGN_OR_RETURN(const Dx10Header extension, RecordAt<Dx10Header>(file, offset));
    RETURN_IF_ERROR(ReadDx10Format(extension, container));
    offset += sizeof extension;
  } else {
    RETURN_IF_ERROR(ReadFourCc(header, container));
  }
  // DXT5nm has x in alpha and y in green. Some writers say so by a code in place of the bit count.
  container.normal_map = (header.pixel_flags & kNormalMap) != 0 ||
                         header.pixel_bits == FourCc("A2D5") || header.pixel_bits == FourCc("xGxR");
  if (container.normal_map && container.coding.blocks == Format::kBc3 &&
      container.swizzle == "rgba")
    container.swizzle = "ag01";
  if (offset == file.size()) return DataLossError("the file has a header but no image data");

  const uint32_t whole_chain = WholeMipCount(header.width, header.height);
  for (uint32_t mip = 0; mip < std::clamp(header.mip_count, 1U, whole_chain); ++mip) {
    if (offset == file.size() && (header.flags & kHasMipCount) == 0) break;
    const uint64_t bytes =
        container.coding.LevelBytes(MipSize(header.width, mip), MipSize(header.height, mip));
    ASSIGN_OR_RETURN(container.levels.emplace_back(),
                     Slice(file, offset, bytes, absl::StrCat("mip ", mip)));
    offset += bytes;
  }
  return container;
}

std::vector<std::byte> MakeDdsHeader(Format format, uint32_t width, uint32_t height) {
  const bool blocks = InfoOf(format).block_edge > 1;
  const struct {
    Header header;
    Dx10Header extension;
  } both = {
      {.magic = FourCc("DDS "),
       .size = sizeof(Header) - sizeof(Header::magic),
       .flags = kRequiredFlags | (blocks ? kHasLinearSize : kHasPitch),
       .height = height,
       .width = width,
       .pitch_or_bytes = static_cast<uint32_t>(ImageBytes(format, width, blocks ? height : 1)),
       .mip_count = 1,
       .pixel_format_size = 32,
       .pixel_flags = kHasFourCc,
       .four_cc = FourCc("DX10"),
       .caps = kTexture},
      {.dxgi_format = DxgiFormatOf(format), .dimension = kTexture2d, .array_size = 1}};
  const std::span<const std::byte> bytes = std::as_bytes(std::span(&both, 1));
  return {bytes.begin(), bytes.end()};
}

}  // namespace tessera::bake
