// The encoders behind Encode(). Each runs on the best instruction set that the CPU has.
#ifndef TESSERA_COMMON_TEXELS_ENCODERS_H_
#define TESSERA_COMMON_TEXELS_ENCODERS_H_

#include "common/texels/codec.h"
#include "common/texels/palette.h"
#include "common/texels/task.h"

namespace tessera::codec {

// BC1 to BC5 are made of these 8-byte parts, each written `offset` bytes into the block.
void EncodeColorPart(const TaskList& list, Quality quality, FourthColor fourth, int offset);
void EncodeChannelPart(const TaskList& list, Quality quality, int channel, bool is_signed,
                       int offset);
void EncodeExplicitAlphaPart(const TaskList& list);

void EncodeBc6h(const TaskList& list, Quality quality, bool is_signed);
void EncodeBc7(const TaskList& list, Quality quality);

}  // namespace tessera::codec

#endif  // TESSERA_COMMON_TEXELS_ENCODERS_H_
