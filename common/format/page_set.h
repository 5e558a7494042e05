#ifndef TESSERA_COMMON_FORMAT_PAGE_SET_H_
#define TESSERA_COMMON_FORMAT_PAGE_SET_H_

#include <cstdint>

#include "common/base/hash_map.h"
#include "common/format/page_key.h"

namespace tessera {

// Some pages of one texture: a bit for each, in words that cover 8 x 8 of them.
class PageSet {
 public:
  // Both return whether that was a change.
  bool Add(PageKey page) {
    uint64_t& word = words_[WordOf(page)];
    const bool added = (word & BitOf(page)) == 0;
    word |= BitOf(page);
    size_ += added;
    return added;
  }
  bool Remove(PageKey page) {
    const auto word = words_.find(WordOf(page));
    if (word == words_.end() || (word->second & BitOf(page)) == 0) return false;
    word.value() &= ~BitOf(page);
    if (word->second == 0) words_.erase(word);
    --size_;
    return true;
  }

  bool Contains(PageKey page) const {
    const auto word = words_.find(WordOf(page));
    return word != words_.end() && (word->second & BitOf(page)) != 0;
  }
  uint32_t size() const { return size_; }

 private:
  static PageKey WordOf(PageKey page) { return {0, page.mip(), page.x() / 8, page.y() / 8}; }
  static uint64_t BitOf(PageKey page) { return uint64_t{1} << (page.y() % 8 * 8 + page.x() % 8); }

  HashMap<PageKey, uint64_t> words_;
  uint32_t size_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_PAGE_SET_H_
