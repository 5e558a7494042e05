// Decoders of single blocks. Each writes 16 RGBA texels in rows, and is safe on any bytes.
#ifndef TESSERA_COMMON_TEXELS_BLOCK_DECODERS_H_
#define TESSERA_COMMON_TEXELS_BLOCK_DECODERS_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace tessera::codec {

using ByteTexels = std::array<std::array<uint8_t, 4>, 16>;
using HalfTexels = std::array<std::array<uint16_t, 4>, 16>;

ByteTexels DecodeBc1(const std::byte* block, bool has_alpha);
ByteTexels DecodeBc2(const std::byte* block);
ByteTexels DecodeBc3(const std::byte* block);
ByteTexels DecodeBc4(const std::byte* block, bool is_signed);
ByteTexels DecodeBc5(const std::byte* block, bool is_signed);
HalfTexels DecodeBc6h(const std::byte* block, bool is_signed);
ByteTexels DecodeBc7(const std::byte* block);

}  // namespace tessera::codec

#endif  // TESSERA_COMMON_TEXELS_BLOCK_DECODERS_H_
