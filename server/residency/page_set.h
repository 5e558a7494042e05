#ifndef TESSERA_SERVER_RESIDENCY_PAGE_SET_H_
#define TESSERA_SERVER_RESIDENCY_PAGE_SET_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "common/format/page_key.h"

namespace tessera {

// Some pages of one texture: a bit for each, in words that cover 8 x 8 of them.
class PageSet {
 public:
  void Add(PageKey page) { words_[WordOf(page)] |= BitOf(page); }

  bool Contains(PageKey page) const {
    if (words_.empty()) return false;
    const auto word = words_.find(WordOf(page));
    return word != words_.end() && (word->second & BitOf(page)) != 0;
  }

 private:
  static PageKey WordOf(PageKey page) { return {0, page.mip(), page.x() / 8, page.y() / 8}; }
  static uint64_t BitOf(PageKey page) { return uint64_t{1} << (page.y() % 8 * 8 + page.x() % 8); }

  absl::flat_hash_map<PageKey, uint64_t> words_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_PAGE_SET_H_
