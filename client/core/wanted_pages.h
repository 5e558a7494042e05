#ifndef TESSERA_CLIENT_CORE_WANTED_PAGES_H_
#define TESSERA_CLIENT_CORE_WANTED_PAGES_H_

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "client/core/page_table.h"
#include "client/core/retired_frame.h"
#include "client/core/tiles.h"
#include "common/format/rank.h"

namespace tessera {

// What to tell the daemon.
struct ViewChanges {
  std::vector<ShaderPage> dropped;
  std::vector<std::pair<Rank, ShaderPage>> wanted;
};

// This client's view: the pages that its frames have seen, with their ancestors, and those that it
// has requested. Only changes go to the daemon. Pages that no open texture has are passed over, and
// so are those beyond the limit.
class WantedPages {
 public:
  WantedPages(const Tiles& tiles, uint32_t limit) : tiles_(tiles), limit_(limit) {}

  bool Contains(ShaderPage page) const;
  uint32_t size() const { return size_; }

  // A mapped page is dropped `linger` frames after it was last seen, any other at once.
  ViewChanges See(const RetiredFrame& frame, uint32_t linger, const PageTable& table);
  // Importance 0 releases.
  ViewChanges Request(std::span<const ShaderPage> pages, uint32_t importance);
  // All that is wanted of a tile, for a daemon that knows nothing of it.
  ViewChanges Restate(TextureIndex tile) const;
  void Forget(TextureIndex tile);

 private:
  // Here, a rank of 0 means "not at all". The daemon has the higher of a page's two.
  struct Seen {
    uint32_t frame = 0;  // As counted here.
    uint32_t coverage = 0;
    uint8_t height = 0;
    Rank rank = 0;
  };
  // Requests come by the hundred thousand, so they are kept for 4 x 4 pages together.
  using RequestedRanks = std::array<Rank, 16>;
  struct Pages {
    Rank SeenRank(ShaderPage page) const;
    Rank RequestedRank(ShaderPage page) const;

    HashMap<ShaderPage, Seen> seen;
    HashMap<ShaderPage, RequestedRanks> requested;  // By the first page of the square.
    uint32_t size = 0;
  };

  Pages& PagesOf(TextureIndex tile);
  void Touch(ShaderPage page, uint32_t height, uint32_t coverage);
  // Sets one of the page's ranks, unless that would overfill the view.
  void SetRank(ShaderPage page, Rank& rank, Rank value, Rank other, ViewChanges& changes);

  const Tiles& tiles_;
  const uint32_t limit_;
  std::vector<Pages> by_tile_;
  uint32_t size_ = 0;
  uint32_t frame_ = 0;
  std::vector<ShaderPage> in_view_;
  std::array<std::vector<ShaderPage>, 32> touched_;  // By mip.
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_CORE_WANTED_PAGES_H_
