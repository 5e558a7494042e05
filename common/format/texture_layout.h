// How a texture is cut into pages.
#ifndef TESSERA_COMMON_FORMAT_TEXTURE_LAYOUT_H_
#define TESSERA_COMMON_FORMAT_TEXTURE_LAYOUT_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/base/status.h"
#include "common/format/page_key.h"
#include "tessera/types.h"

namespace tessera {

// What a slot holds: a square of `edge` texels, border included.
struct SlotShape {
  Format format = Format::kRgba8;
  uint32_t edge = 0;

  uint32_t bytes() const;
  bool operator==(const SlotShape&) const = default;
};

// A checked TextureDesc with its page grid.
//
// Texel (i, j) of page (x, y) is the level's texel (x * page_size + i - border, y * page_size + j -
// border), taken through the wrap mode where that lies outside the level. A level that fits in 16
// or 64 texels is a single page of that size, so that small mips take small slots.
//
// Methods that take a PageKey ignore its texture field.
class TextureLayout {
 public:
  struct Level {
    uint32_t width;
    uint32_t height;
    uint32_t pages_x;
    uint32_t pages_y;
    uint32_t edge;        // Of a page, border included.
    uint32_t first_page;  // The PageNumber() of page (0, 0).
  };

  // Safe on untrusted input. In the result, desc().mips is never 0.
  static Result<TextureLayout> Create(TextureDesc desc);

  const TextureDesc& desc() const { return desc_; }
  uint32_t mips() const { return desc_.mips; }
  uint32_t layer_count() const { return desc_.layers.size(); }
  const Level& level(uint32_t mip) const { return levels_[mip]; }
  uint32_t page_count() const { return page_count_; }

  // The tail is the mips from here on, one page each, which stay resident while the texture is
  // open. Equals mips() if there is none.
  uint32_t first_tail_mip() const { return first_tail_mip_; }

  bool Contains(PageKey page) const {
    return page.mip() < mips() && page.x() < level(page.mip()).pages_x &&
           page.y() < level(page.mip()).pages_y;
  }

  // Counts pages row by row, finest mip first.
  uint32_t PageNumber(PageKey page) const {
    const Level& of_page = level(page.mip());
    return of_page.first_page + page.y() * of_page.pages_x + page.x();
  }
  PageKey PageAt(uint32_t page_number) const;

  template <typename Number>
  std::optional<PageOf<Number>> Parent(PageOf<Number> page) const {
    if (page.mip() + 1 >= mips()) return std::nullopt;
    const Level& above = level(page.mip() + 1);
    return PageOf<Number>(page.texture(), page.mip() + 1, std::min(page.x() / 2, above.pages_x - 1),
                          std::min(page.y() / 2, above.pages_y - 1));
  }

  // Visits each page of the next mip that shows some of the same place. At odd sizes the grids
  // slip against each other, and there are up to four.
  template <typename Number, typename Visit>
  void ForEachPageAbove(PageOf<Number> page, Visit visit) const {
    if (page.mip() + 1 >= mips()) return;
    const Level& own = level(page.mip());
    const Level& above = level(page.mip() + 1);
    const auto range = [](uint64_t at, uint64_t size, uint64_t size_above, uint64_t pages_above) {
      return std::pair(at * size_above / size,
                       std::min(((at + 1) * size_above - 1) / size, pages_above - 1));
    };
    const auto [x0, x1] = range(page.x(), own.width, above.width, above.pages_x);
    const auto [y0, y1] = range(page.y(), own.height, above.height, above.pages_y);
    for (uint32_t y = y0; y <= y1; ++y) {
      for (uint32_t x = x0; x <= x1; ++x)
        visit(PageOf<Number>(page.texture(), page.mip() + 1, x, y));
    }
  }

  SlotShape ShapeOf(uint32_t mip, uint32_t layer) const {
    return {desc_.layers[layer].format, level(mip).edge};
  }

  // Of all layers together.
  uint32_t PageBytes(uint32_t mip) const;

 private:
  TextureLayout() = default;

  TextureDesc desc_;
  std::vector<Level> levels_;
  uint32_t page_count_ = 0;
  uint32_t first_tail_mip_ = 0;
};

// The texel, from 0 to size - 1, that `coordinate` stands for.
uint32_t WrapCoordinate(int64_t coordinate, uint32_t size, Wrap wrap);

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_TEXTURE_LAYOUT_H_
