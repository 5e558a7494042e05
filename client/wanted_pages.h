#ifndef TESSERA_CLIENT_WANTED_PAGES_H_
#define TESSERA_CLIENT_WANTED_PAGES_H_

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/page_table.h"
#include "client/retired_frame.h"
#include "common/format/rank.h"
#include "common/format/texture_layout.h"

namespace tessera {

// What to tell the daemon.
struct ViewChanges {
  std::vector<PageKey> dropped;
  std::vector<std::pair<Rank, PageKey>> wanted;
};

// The pages that this client wants: seen by its frames, with their ancestors; requested; or pinned.
// Only changes go to the daemon. Pages that no open texture has are passed over.
class WantedPages {
 public:
  // Forgets the texture's pages. A null layout closes it.
  void Reset(uint32_t texture, std::shared_ptr<const TextureLayout> layout);
  // Null unless the page exists.
  const TextureLayout* LayoutOf(PageKey page) const;
  std::shared_ptr<const TextureLayout> SharedLayout(uint32_t texture) const {
    return textures_[texture].layout;
  }
  bool Keeps(PageKey page) const;

  // A mapped page is dropped `linger` frames after it was last seen, any other at once.
  ViewChanges See(const RetiredFrame& frame, uint32_t linger, const PageTable& table);
  // Importance 0 releases.
  ViewChanges Request(std::span<const PageKey> pages, uint32_t importance);
  // Returns the pages for which this is a change.
  std::vector<PageKey> SetPinned(std::span<const PageKey> pages, bool pinned);

  // All that is wanted of a texture, for a daemon that knows nothing of it.
  void Restate(uint32_t texture, ViewChanges& changes, std::vector<PageKey>& pinned) const;

 private:
  struct Wanted {
    uint32_t seen = 0;  // The frame, as counted here.
    uint32_t coverage = 0;
    uint8_t height = 0;
    Rank seen_rank = 0;  // Each is 0 for "not at all".
    Rank requested_rank = 0;
    Rank sent_rank = 0;
    bool pinned = false;
  };
  struct Pages {
    std::shared_ptr<const TextureLayout> layout;
    absl::flat_hash_map<PageKey, Wanted> wanted;
  };

  void Touch(PageKey page, uint32_t height, uint32_t coverage);
  void Settle(PageKey page, Wanted& wanted, ViewChanges& changes);

  std::vector<Pages> textures_;
  uint32_t frame_ = 0;
  std::vector<PageKey> in_view_;
  std::array<std::vector<PageKey>, 32> touched_;  // By mip.
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_WANTED_PAGES_H_
