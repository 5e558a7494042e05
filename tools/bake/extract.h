#ifndef TESSERA_TOOLS_BAKE_EXTRACT_H_
#define TESSERA_TOOLS_BAKE_EXTRACT_H_

#include <cstdint>
#include <string>

#include "common/base/status.h"
#include "common/format/page_file_reader.h"

namespace tessera::bake {

struct ExtractRequest {
  uint32_t udim = 0;  // 0 is the first tile.
  uint32_t layer = 0;
  uint32_t mip = 0;
  std::string output;
};

// Writes one level without its borders, a row of pages at a time. The output's extension chooses:
//   .png  the stored values in 8 bits; signed ones are moved to 0..1, and floats clamped
//   .exr  what a shader samples, so sRGB is decoded
//   .dds  the stored blocks
// Alpha is never multiplied in.
Status Extract(const PageFileReader& file, const ExtractRequest& request);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_EXTRACT_H_
