#include "tests/tools/bake/container_files.h"

#include <zlib.h>
#include <zstd.h>

#include "absl/strings/str_join.h"
#include "tools/bake/read/dds.h"

namespace tessera::bake {
namespace {

constexpr size_t kDdsFlags = 8;
constexpr size_t kDdsMipCount = 28;

std::string Packed(Scheme scheme, const std::string& level) {
  if (scheme == kPlain) return level;
  std::string packed(level.size() + 1024, '\0');
  uLongf size = packed.size();
  if (scheme == kZstd) {
    size = ZSTD_compress(packed.data(), size, level.data(), level.size(), 3);
  } else {
    compress(reinterpret_cast<Bytef*>(packed.data()), &size,
             reinterpret_cast<const Bytef*>(level.data()), level.size());
  }
  return packed.substr(0, size);
}

}  // namespace

std::string Dds(Format format, uint32_t width, uint32_t height,
                const std::vector<std::string>& mips) {
  const std::vector<std::byte> bytes = MakeDdsHeader(format, width, height);
  const std::string header(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return Patched(Patched(header, kDdsMipCount, mips.size()), kDdsFlags, 0x21007) +
         absl::StrJoin(mips, "");
}

std::string Ktx2(uint32_t vulkan_format, uint32_t width, uint32_t height,
                 const std::vector<std::string>& mips, Scheme scheme,
                 const std::string& key_value) {
  std::string file = "\xabKTX 20\xbb\r\n\x1a\n" + std::string(68 + 24 * mips.size(), '\0');
  const std::vector<std::pair<size_t, uint32_t>> fields = {
      {12, vulkan_format}, {20, width},  {24, height},      {36, 1},
      {40, mips.size()},   {44, scheme}, {56, file.size()}, {60, 4 + key_value.size()}};
  for (const auto& [offset, value] : fields) file = Patched(file, offset, value);
  file += Patched("size", 0, key_value.size()) + key_value;
  for (size_t mip = mips.size(); mip-- > 0;) {
    const std::string packed = Packed(scheme, mips[mip]);
    file = Patched(Patched(file, 80 + 24 * mip, file.size()), 88 + 24 * mip, packed.size());
    file = Patched(file, 96 + 24 * mip, mips[mip].size());
    file += packed;
  }
  return file;
}

std::string LegacyDds(uint32_t pixel_flags, const std::string& four_cc, uint32_t bits,
                      std::array<uint32_t, 4> masks, const std::string& data) {
  std::string file = Dds(Format::kRgba8, 1, 1, {""}).substr(0, 128).replace(84, 4, four_cc);
  file = Patched(Patched(file, 80, pixel_flags), 88, bits);
  for (size_t i = 0; i < 4; ++i) file = Patched(file, 92 + 4 * i, masks[i]);
  return file + data;
}

std::string Patched(std::string file, size_t offset, uint32_t value) {
  for (size_t i = 0; i < sizeof value; ++i) file.at(offset + i) = static_cast<char>(value >> 8 * i);
  return file;
}

}  // namespace tessera::bake
