// DDS and KTX2: whatever parses must also decode, and give the same rows in any strips.
#include <algorithm>
#include <bit>

#include "common/format/format.h"
#include "tests/fuzz/target.h"
#include "tests/tools/bake/container_files.h"
#include "tools/bake/read/container_source.h"
#include "tools/bake/read/dds.h"
#include "tools/bake/read/ktx2.h"

namespace tessera::fuzz {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using bake::MipSize;

// Of a larger level only the last rows are decoded, which are those next to the file's end.
constexpr uint32_t kMaxPixels = 1024;
constexpr uint32_t kSeedWidth = 9;
constexpr uint32_t kSeedHeight = 6;

void DecodeLevel(bake::ImageSource& source, uint32_t level) {
  const bake::ImageInfo& info = source.info();
  const uint32_t height = MipSize(info.height, level);
  const uint32_t rows = std::clamp(kMaxPixels / MipSize(info.width, level), 1U, height);
  std::vector<std::byte> strip(rows * info.RowBytes(level));
  RequireOk(source.Read(level, height - rows, strip));
  std::vector<std::byte> last_row(info.RowBytes(level));
  RequireOk(source.Read(level, height - 1, last_row));
  Require(std::ranges::equal(last_row, std::span(strip).last(last_row.size())),
          "a row is the same alone as in a strip");
  const Bytes blocks = source.Blocks(level);
  Require(blocks.empty() ||
              blocks.size() == ImageBytes(*info.format, MipSize(info.width, level), height),
          "the blocks that are kept fill their level");
}

template <auto Parse>
bool Run(Bytes input) {
  std::vector<std::byte> file(input.begin(), input.end());
  Result<bake::Container> container = Parse(file);
  if (!container.ok()) return false;
  const auto source = bake::MakeContainerSource(*std::move(container), std::move(file));
  const bake::ImageInfo& info = source->info();
  RequireOk(bake::CheckImageSize(info.width, info.height));
  const uint32_t whole_chain = std::bit_width(std::max(info.width, info.height));
  Require(info.levels >= 1 && info.levels <= whole_chain, "an image has mips that fit its size");
  for (uint32_t level = 0; level < info.levels; ++level) DecodeLevel(*source, level);
  return true;
}

std::string Filler(size_t size) {
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i * i * 37 + 11);
  return bytes;
}

std::vector<std::string> SeedMips(const bake::TexelCoding& coding) {
  std::vector<std::string> mips(3);
  for (uint32_t mip = 0; mip < mips.size(); ++mip)
    mips[mip] = Filler(coding.LevelBytes(MipSize(kSeedWidth, mip), MipSize(kSeedHeight, mip)));
  return mips;
}

std::vector<std::string> DdsSeeds() {
  constexpr size_t kDxgiFormatOffset = 128;
  const std::string none(4, '\0');
  std::vector<std::string> seeds = {
      bake::LegacyDds(0x41, none, 32, {0xff0000, 0xff00, 0xff, 0xff000000}, Filler(4)),
      bake::LegacyDds(0x40, none, 16, {0xf800, 0x7e0, 0x1f, 0}, Filler(2)),
      bake::LegacyDds(0x20001, none, 16, {0xff, 0, 0, 0xff00}, Filler(2)),
      bake::LegacyDds(0x80000, none, 16, {0xff, 0xff00, 0, 0}, Filler(2))};
  for (const char* four_cc : {"DXT1", "DXT2", "DXT5", "ATI2", "BC4S", "RXGB"})
    seeds.push_back(bake::LegacyDds(0x4, four_cc, 0, {}, Filler(16)));
  for (uint32_t dxgi_format = 0; dxgi_format < 128; ++dxgi_format) {
    if (const auto coding = bake::CodingOfDxgiFormat(dxgi_format)) {
      seeds.push_back(
          bake::Patched(bake::Dds(Format::kRgba8, kSeedWidth, kSeedHeight, SeedMips(*coding)),
                        kDxgiFormatOffset, dxgi_format));
    }
  }
  return seeds;
}

std::vector<std::string> Ktx2Seeds() {
  const std::vector<std::string> key_values = {"KTXswizzle\0bg1a"s, "KTXorientation\0lu"s};
  const std::vector<bake::Scheme> schemes = {bake::kPlain, bake::kZstd, bake::kZlib};
  std::vector<std::string> seeds;
  for (uint32_t format = 0; format < 256; ++format) {
    if (const auto coding = bake::CodingOfVulkanFormat(format)) {
      seeds.push_back(bake::Ktx2(format, kSeedWidth, kSeedHeight, SeedMips(*coding),
                                 schemes[seeds.size() % 3], key_values[seeds.size() % 2]));
    }
  }
  // Packed so well that the first buffer is too small.
  constexpr uint32_t kR8Unorm = 9;
  for (const bake::Scheme scheme : {bake::kZstd, bake::kZlib})
    seeds.push_back(bake::Ktx2(kR8Unorm, 128, 128, {std::string(128 * 128, 'x')}, scheme));
  return seeds;
}

}  // namespace

Target DdsTarget() { return {Run<bake::ParseDds>, DdsSeeds}; }
Target Ktx2Target() { return {Run<bake::ParseKtx2>, Ktx2Seeds}; }

}  // namespace tessera::fuzz
