#ifndef TESSERA_COMMON_TEXELS_PAGES_ROW_WINDOW_H_
#define TESSERA_COMMON_TEXELS_PAGES_ROW_WINDOW_H_

#include <cstdint>
#include <vector>

#include "common/format/texture_layout.h"
#include "common/texels/mips/mip_chain.h"

namespace tessera::texels {

// The texel rows of one row of pages, from the top of its border to the bottom, and kPageMargin
// more on each side.
struct PageRow {
  uint32_t mip;
  uint32_t y;
  std::vector<SharedRow> rows;
};

// Texels beyond a page's border that may still influence it.
inline constexpr uint32_t kPageMargin = 3;

// Takes a level's rows from the top down, and gives each row of pages as soon as all that it needs
// has come: the first comes last if the level repeats. A row is held only while a page needs it.
class RowWindow {
 public:
  RowWindow(const TextureLayout& layout, uint32_t mip);

  // Appends the rows of pages that `row` completes.
  void Add(SharedRow row, std::vector<PageRow>& complete);

 private:
  std::vector<uint32_t> RowsOf(uint32_t page_y) const;

  const TextureLayout& layout_;
  const uint32_t mip_;
  std::vector<SharedRow> rows_;
  std::vector<uint32_t> uses_left_;
  // The last row that each row of pages needs, and its y; the next to complete is at the back.
  std::vector<std::pair<uint32_t, uint32_t>> waiting_;
};

}  // namespace tessera::texels

#endif  // TESSERA_COMMON_TEXELS_PAGES_ROW_WINDOW_H_
