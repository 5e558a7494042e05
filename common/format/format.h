// Texel formats: their names and sizes.
#ifndef TESSERA_COMMON_FORMAT_FORMAT_H_
#define TESSERA_COMMON_FORMAT_FORMAT_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tessera/types.h"

namespace tessera {

struct FormatInfo {
  Format format;
  const char* name;
  uint32_t block_edge;  // 4 if block-compressed, else 1.
  uint32_t block_bytes;
  bool srgb;
  uint32_t vulkan_format;  // A VkFormat, as KTX2 also stores it.
};

std::span<const FormatInfo> AllFormats();
bool IsValid(Format format);
const FormatInfo& InfoOf(Format format);
std::optional<Format> FormatNamed(std::string_view name);

// The bytes of a tightly packed image, in whole blocks.
uint64_t ImageBytes(Format format, uint32_t width, uint32_t height);

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_FORMAT_H_
