// The plain types that describe a virtual texture.
#ifndef TESSERA_TYPES_H_
#define TESSERA_TYPES_H_

#include <array>
#include <cstdint>
#include <vector>

namespace tessera {

// The numbers of these enumerations are stored in page files and never change.
enum class Format : uint8_t {
  kRgba8 = 1,
  kRgba8Srgb = 2,
  kRgba8Signed = 3,
  kRgba16f = 4,
  kBc1 = 5,  // Opaque.
  kBc1Srgb = 6,
  kBc1a = 7,  // With one-bit alpha.
  kBc1aSrgb = 8,
  kBc2 = 9,
  kBc2Srgb = 10,
  kBc3 = 11,
  kBc3Srgb = 12,
  kBc4 = 13,
  kBc4Signed = 14,
  kBc5 = 15,
  kBc5Signed = 16,
  kBc6h = 17,
  kBc6hSigned = 18,
  kBc7 = 19,
  kBc7Srgb = 20,
};

// What a layer's values mean. It decides how mips are made; sampling ignores it.
enum class Usage : uint8_t { kColor = 0, kNormal = 1, kMask = 2, kData = 3, kHdr = 4 };

enum class Wrap : uint8_t { kRepeat = 0, kClamp = 1, kMirror = 2 };

inline constexpr uint32_t kMaxLayers = 8;
inline constexpr uint32_t kMaxTextureSize = 1U << 22;

struct Layer {
  Format format = Format::kRgba8Srgb;
  Usage usage = Usage::kColor;
  // What a sample returns while nothing is resident, as a shader sees it (linear).
  std::array<float, 4> fallback = {0.5F, 0.5F, 0.5F, 1.0F};

  bool operator==(const Layer&) const = default;
};

// One image with its mips. Mip m measures max(1, size >> m) texels, as in Vulkan.
struct TextureDesc {
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t mips = 0;         // 0 asks for the whole chain, down to 1 x 1.
  uint32_t page_size = 128;  // A power of two from 16 to 512.
  uint32_t border = 4;       // 0 to 16; a multiple of 4 for block-compressed formats.
  Wrap wrap_u = Wrap::kRepeat;
  Wrap wrap_v = Wrap::kRepeat;
  std::vector<Layer> layers;  // A page's layers become resident together.

  bool operator==(const TextureDesc&) const = default;
};

// A 128-bit XXH3 hash.
struct ContentHash {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const ContentHash&) const = default;
};

}  // namespace tessera

#endif  // TESSERA_TYPES_H_
