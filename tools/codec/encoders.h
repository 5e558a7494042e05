// The encoders behind Encode().
#ifndef TESSERA_TOOLS_CODEC_ENCODERS_H_
#define TESSERA_TOOLS_CODEC_ENCODERS_H_

#include <cstddef>
#include <cstdint>

#include "tools/codec/codec.h"

namespace tessera::codec {

// A rectangle of blocks to encode.
struct Job {
  Quality quality;
  const std::byte* texels;
  size_t texel_pitch;
  std::byte* blocks;
  size_t block_pitch;
  uint32_t columns;  // Of blocks.
  uint32_t rows;
};

void EncodeBc1(const Job& job, bool has_alpha);
void EncodeBc2(const Job& job);
void EncodeBc3(const Job& job);
void EncodeBc4(const Job& job, bool is_signed);
void EncodeBc5(const Job& job, bool is_signed);
void EncodeBc6h(const Job& job, bool is_signed);
void EncodeBc7(const Job& job);

}  // namespace tessera::codec

#endif  // TESSERA_TOOLS_CODEC_ENCODERS_H_
