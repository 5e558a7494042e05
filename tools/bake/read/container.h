// What DDS and KTX2 files have in common: one 2D texture in a GPU format, with some of its mips.
#ifndef TESSERA_TOOLS_BAKE_READ_CONTAINER_H_
#define TESSERA_TOOLS_BAKE_READ_CONTAINER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "tools/bake/read/image_source.h"

namespace tessera::bake {

// How texels are stored: in compressed blocks, or as bit fields of little-endian pixels.
struct TexelCoding {
  enum class Number : uint8_t { kUnorm, kSnorm, kFloat, kSharedExponent };
  struct Field {
    uint8_t shift = 0;
    uint8_t bits = 0;  // 0 if the channel is absent.
  };

  std::optional<Format> blocks;
  uint32_t pixel_bytes = 0;
  Number number = Number::kUnorm;
  std::array<Field, 4> rgba;
  bool srgb = false;

  uint64_t LevelBytes(uint32_t width, uint32_t height) const;
};

std::optional<TexelCoding> CodingOfDxgiFormat(uint32_t dxgi_format);
std::optional<TexelCoding> CodingOfVulkanFormat(uint32_t vulkan_format);
uint32_t DxgiFormatOf(Format format);

struct Container {
  uint32_t width = 0;
  uint32_t height = 0;
  TexelCoding coding;
  std::string swizzle = "rgba";  // The stored channel, or 0 or 1, behind each of the image's.
  std::optional<ColorSpace> color_space;
  std::optional<Primaries> primaries;
  AlphaLabel alpha = AlphaLabel::kStraight;
  bool normal_map = false;
  int orientation = 1;
  // Each has exactly its level's bytes, which lie in the parsed file or in `inflated`.
  std::vector<std::span<const std::byte>> levels;
  std::vector<std::vector<std::byte>> inflated;
};

// "<things> are not supported".
Status Unsupported(const std::string& things);
Status CheckImageSize(uint32_t width, uint32_t height);

// `size` bytes at `offset`, or an error that names `what` is cut short.
Result<std::span<const std::byte>> Slice(std::span<const std::byte> file, uint64_t offset,
                                         uint64_t size, const std::string& what);

template <typename Record>
Result<Record> RecordAt(std::span<const std::byte> file, uint64_t offset) {
  const Result<std::span<const std::byte>> bytes =
      Slice(file, offset, sizeof(Record), "the header");
  if (!bytes.ok()) return bytes.status();
  Record record;
  std::memcpy(&record, bytes->data(), sizeof record);
  return record;
}

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_READ_CONTAINER_H_
