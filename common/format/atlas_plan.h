#ifndef TESSERA_COMMON_FORMAT_ATLAS_PLAN_H_
#define TESSERA_COMMON_FORMAT_ATLAS_PLAN_H_

#include <cstdint>

#include "common/format/texture_layout.h"

namespace tessera {

inline constexpr uint32_t kMaxAtlases = 512;
inline constexpr uint32_t kMaxAtlasEdge = 16384;

// An atlas's geometry. Slot i lies in column i / rows and row i % rows.
struct AtlasPlan {
  SlotShape shape;
  uint32_t columns = 0;
  uint32_t rows = 0;

  uint32_t slots() const { return columns * rows; }
  uint32_t width() const { return columns * shape.edge; }
  uint32_t height() const { return rows * shape.edge; }
};

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_ATLAS_PLAN_H_
