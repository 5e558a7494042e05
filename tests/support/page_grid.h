#ifndef TESSERA_TESTS_SUPPORT_PAGE_GRID_H_
#define TESSERA_TESTS_SUPPORT_PAGE_GRID_H_

#include <cstdint>
#include <vector>

#include "tessera/pages.h"

namespace tessera::test {

// Rows of pages from the left edge of mip 0.
inline std::vector<Page> PageGrid(Texture texture, uint32_t columns, uint32_t rows,
                                  uint32_t first_row = 0) {
  std::vector<Page> pages(columns * rows);
  for (uint32_t i = 0; i < pages.size(); ++i)
    pages[i] = {texture, 0, i % columns, first_row + i / columns};
  return pages;
}

}  // namespace tessera::test

#endif  // TESSERA_TESTS_SUPPORT_PAGE_GRID_H_
