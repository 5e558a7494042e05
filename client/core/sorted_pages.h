#ifndef TESSERA_CLIENT_CORE_SORTED_PAGES_H_
#define TESSERA_CLIENT_CORE_SORTED_PAGES_H_

#include <algorithm>
#include <span>
#include <vector>

#include "client/core/ids.h"

namespace tessera {

// A set of pages that is made at once, and then only loses whole tiles.
class SortedPages {
 public:
  SortedPages() = default;
  explicit SortedPages(std::vector<ShaderPage> pages) : pages_(std::move(pages)) {
    std::ranges::sort(pages_);
    pages_.erase(std::unique(pages_.begin(), pages_.end()), pages_.end());
  }

  std::span<const ShaderPage> all() const { return pages_; }
  bool Contains(ShaderPage page) const { return std::ranges::binary_search(pages_, page); }
  bool HasTile(TextureIndex tile) const {
    return std::ranges::binary_search(pages_, tile, {}, &ShaderPage::texture);
  }
  void RemoveTile(TextureIndex tile) {
    const auto [first, end] = std::ranges::equal_range(pages_, tile, {}, &ShaderPage::texture);
    pages_.erase(first, end);
  }

 private:
  std::vector<ShaderPage> pages_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_CORE_SORTED_PAGES_H_
