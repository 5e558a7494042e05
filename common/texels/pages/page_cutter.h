#ifndef TESSERA_COMMON_TEXELS_PAGES_PAGE_CUTTER_H_
#define TESSERA_COMMON_TEXELS_PAGES_PAGE_CUTTER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/format/texture_layout.h"
#include "common/texels/codec.h"
#include "common/texels/pages/row_window.h"

namespace tessera::texels {

struct CutOptions {
  Format format;
  Quality quality;
  // Gives clear texels the colour of the visible ones near them, so that bilinear filtering draws
  // no fringe around a shape.
  bool bleed = false;
  // The level's blocks, if it has them already.
  std::span<const std::byte> kept_blocks;
};

// One layer of one page, encoded. A block depends only on where it lies in the level, so a border
// block equals the one in the neighbouring page.
std::vector<std::byte> CutPage(const TextureLayout& layout, const PageRow& rows, uint32_t page_x,
                               const CutOptions& options);

}  // namespace tessera::texels

#endif  // TESSERA_COMMON_TEXELS_PAGES_PAGE_CUTTER_H_
