#include "common/texels/pages/row_window.h"

#include <algorithm>

namespace tessera::texels {

RowWindow::RowWindow(const TextureLayout& layout, uint32_t mip)
    : layout_(layout), mip_(mip), uses_left_(layout.level(mip).height) {
  for (uint32_t page_y = 0; page_y < layout.level(mip).pages_y; ++page_y) {
    const std::vector<uint32_t> rows = RowsOf(page_y);
    for (const uint32_t y : rows) ++uses_left_[y];
    waiting_.emplace_back(std::ranges::max(rows), page_y);
  }
  std::ranges::sort(waiting_, std::greater());
}

void RowWindow::Add(SharedRow row, std::vector<PageRow>& complete) {
  rows_.push_back(std::move(row));
  for (; !waiting_.empty() && waiting_.back().first < rows_.size(); waiting_.pop_back()) {
    PageRow& pages = complete.emplace_back(PageRow{mip_, waiting_.back().second});
    for (const uint32_t y : RowsOf(pages.y)) {
      pages.rows.push_back(rows_[y]);
      if (--uses_left_[y] == 0) rows_[y].reset();
    }
  }
}

std::vector<uint32_t> RowWindow::RowsOf(uint32_t page_y) const {
  const TextureDesc& desc = layout_.desc();
  const TextureLayout::Level& level = layout_.level(mip_);
  std::vector<uint32_t> rows(level.edge + 2 * kPageMargin);
  int64_t y = int64_t{page_y} * desc.page_size - desc.border - kPageMargin;
  for (uint32_t& row : rows) row = WrapCoordinate(y++, level.height, desc.wrap_v);
  return rows;
}

}  // namespace tessera::texels
