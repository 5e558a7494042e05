#ifndef TESSERA_SERVER_RESIDENCY_LEDGER_H_
#define TESSERA_SERVER_RESIDENCY_LEDGER_H_

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "common/format/page_set.h"
#include "common/format/texture_layout.h"
#include "server/residency/arena.h"
#include "server/residency/outcome.h"
#include "server/residency/page_directory.h"
#include "server/residency/slot_pool.h"

namespace tessera {

enum class FillState : uint8_t { kIdle, kReading, kUploading, kBackingOff };

// Who wants a page. Only Views can write it. It lies in the page's record so that one fetch from
// memory brings both.
class Wanters {
 public:
  WantId first() const { return first_; }
  // While the page is claimed: the want whose client is charged for it.
  WantId payer() const { return payer_; }
  bool any_guaranteed() const { return guarantees_ > 0; }

 private:
  friend class Views;
  WantId first_ = kNo<WantId>;
  WantId payer_ = kNo<WantId>;
  uint32_t guarantees_ = 0;
};

// A page has a record while it is wanted, resident or being filled.
struct PageRecord {
  PoolPage key;
  RequestNumber newest{};
  RequestNumber committed{};
  UseId first_use = kNo<UseId>;  // Its layers' slots, if it is resident.
  uint32_t committed_ms = 0;
  FillState fill = FillState::kIdle;
  uint8_t failures = 0;        // In a row.
  bool claimed = false;        // Admitted to some view, so not to be evicted.
  bool outdated : 1 = false;   // Resident, but to be replaced: invalidated, or in a draining atlas.
  bool restless : 1 = false;   // Invalidations come faster than its fills end.
  bool overtaken : 1 = false;  // One came during the fill under way, which may finish all the same.
  Wanters wanters;

  bool resident() const { return first_use != kNo<UseId>; }
  bool fresh() const { return resident() && !outdated; }
  bool filling() const { return fill == FillState::kReading || fill == FillState::kUploading; }
};

// Where one layer of a page lies, or is to.
struct Placement {
  SlotId slot = kNoSlot;
  Generation generation{};
  ContentHash hash;

  bool operator==(const Placement&) const = default;
};

// Which page lies in which slots, and the commit contract by which that changes:
//  - queuing an upload changes no mapping;
//  - a commit needs a finished upload, unchanged slot generations and the page's newest request;
//  - a page's layers commit together or not at all;
//  - a slot gets other content only when it is neither claimed nor held.
class Ledger {
 public:
  // What all pages of one mip have in common.
  struct Level {
    uint32_t pages_x;
    uint32_t pages_y;
    uint32_t page_bytes;
    uint32_t layer_count;
    std::array<ShapeId, kMaxLayers> shapes;
  };

  struct Texture {
    TextureLayout layout;
    bool shareable;  // Whether the daemon has checked its hashes, and may merge by them.
    std::vector<Level> levels;
    PageDirectory<PageId> pages;
    uint32_t resident_pages = 0;
    PageSet ever_evicted;
  };

  Ledger(SlotPool& pool, const Time& now) : pool_(pool), now_(now) {}

  TextureId AddTexture(TextureLayout layout, bool shareable);
  // None of its pages may be wanted or claimed.
  void RemoveTexture(TextureId texture);
  const Texture& texture(TextureId id) const { return *textures_[id]; }
  uint32_t texture_end() const { return textures_.end(); }  // Above every id.

  bool IsValid(PoolPage key) const {
    return Raw(key.texture()) < textures_.end() && textures_[key.texture()] &&
           key.mip() < texture(key.texture()).layout.mips() && key.x() < LevelOf(key).pages_x &&
           key.y() < LevelOf(key).pages_y;
  }
  std::span<const ShapeId> ShapesOf(PoolPage key) const {
    return {LevelOf(key).shapes.data(), LevelOf(key).layer_count};
  }
  uint32_t BytesOf(PoolPage key) const { return LevelOf(key).page_bytes; }

  // `key` must be valid. Find() gives kNo for a page without a record.
  PageId Find(PoolPage key) const { return texture(key.texture()).pages.Find(key); }
  PageId FindOrAdd(PoolPage key);
  // The record of a page whose newest request is `request`, else kNo.
  PageId FindRequested(PoolPage key, RequestNumber request, PageId likely = kNo<PageId>) const;
  const PageRecord& page(PageId id) const { return pages_[id]; }
  Wanters& wanters(PageId id) { return pages_[id].wanters; }
  // Above every id. Unused records are blank.
  uint32_t page_end() const { return pages_.end(); }
  // Removes the record if nothing needs it.
  void Tidy(PageId id);

  // Starts a fill, and makes every earlier one of this page stale.
  RequestNumber Request(PageId id);
  // What is resident becomes outdated or, unless claimed, goes. The fill under way becomes stale;
  // but if that has just happened to the fill before it, and `may_finish`, it is let finish. So a
  // page that changes all the time still arrives.
  void Invalidate(PageId id, bool may_finish);
  void EndBackOff(PageId id);

  // Queues an upload into slots that have the content already, else new ones, which it lists in
  // `copy_to` (kNoSlot for the others).
  Outcome QueueUpload(PoolPage key, RequestNumber request, std::span<const ContentHash> hashes,
                      std::span<SlotId> copy_to, PageId likely_record = kNo<PageId>);
  // The source could not deliver. After this, or a failed upload, the page is backing off.
  Outcome FailFill(PoolPage key, RequestNumber request);
  // `before_commit` sees the page's record while it still has its old slots.
  Outcome Complete(PoolPage key, RequestNumber request, bool succeeded,
                   absl::FunctionRef<void(PageId)> before_commit);

  template <typename Visit>
  void ForEachSlot(const PageRecord& of, Visit visit) const {
    for (UseId use = of.first_use; use != kNo<UseId>; use = uses_[use].next_layer)
      visit(uses_[use].slot);
  }
  template <typename Visit>
  void ForEachPageIn(SlotId slot, Visit visit) const {
    for (UseId use = pool_[slot].first_use; use != kNo<UseId>; use = uses_[use].in_slot.next)
      visit(uses_[use].page);
  }
  PageId FirstPageIn(SlotId slot) const {
    return pool_[slot].first_use == kNo<UseId> ? kNo<PageId> : uses_[pool_[slot].first_use].page;
  }

  // Hints that a page's slots are to be used soon. The second needs what the first fetches.
  [[gnu::always_inline]] void WarmUse(const PageRecord& of) const { uses_.Warm(of.first_use); }
  [[gnu::always_inline]] void WarmSlot(const PageRecord& of) const {
    if (of.resident()) pool_.ExpectMove(uses_[of.first_use].slot);
  }

  void Claim(PageId id);
  // `displaced` says that some view still wants it.
  void Unclaim(PageId id, bool displaced = false);
  // The slots that claimed pages use, or will once they are resident.
  uint32_t claimed(ShapeId shape) const {
    return Raw(shape) < claimed_.size() ? claimed_[Raw(shape)] : 0;
  }

  // Starts draining an atlas: cached pages go, uploads in flight lose their slots. Returns the
  // claimed pages in it, now outdated.
  std::vector<PageId> Evacuate(AtlasId atlas);

  uint64_t resident_pages() const { return resident_pages_; }
  const Counters& counters() const { return counters_; }
  void CountRequest(bool hit) { ++(hit ? counters_.hits : counters_.misses); }
  void set_observer(PageObserver* observer) { observer_ = observer; }
  void Report(PageEvent::Kind kind, const PageRecord& about) const;

 private:
  struct Use {
    SlotId slot = kNoSlot;
    PageId page = kNo<PageId>;
    UseId next_layer = kNo<UseId>;
    Links<UseId> in_slot;
  };
  using UsesOfSlot = List<UseId, Use, &Use::in_slot>;

  struct Upload {
    struct Layer {
      SlotId slot;
      Generation generation;
    };
    PoolPage page;
    RequestNumber request;
    PageId record;  // The page's, for as long as this request is its newest.
    // A bit for each layer. The others share a slot that was assigned before.
    uint32_t copied_layers = 0;
    absl::InlinedVector<Layer, 3> layers;
  };

  const Level& LevelOf(PoolPage key) const { return texture(key.texture()).levels[key.mip()]; }
  // `id` is a guess at the page's record, and then the record.
  Outcome CheckRequest(PoolPage key, RequestNumber request, PageId& id) const;
  SlotId TakeSlot(ShapeId shape, PoolPage key, uint32_t layer);
  Outcome Queue(PageId id, std::span<const SlotId> slots, std::span<const ContentHash> hashes);
  Outcome Judge(const Upload& upload, PageId id, bool succeeded);
  void Commit(PageId id, const Upload& upload);
  void BackOff(PageId id);
  void Vacate(PageId id);
  void Evict(PageId id);
  void CountClaim(const PageRecord& of, int change);
  Outcome Record(Outcome outcome, PoolPage key, RequestNumber request,
                 Upload::Layer first = {kNoSlot, {}});

  SlotPool& pool_;
  const Time& now_;
  Arena<TextureId, std::unique_ptr<Texture>> textures_;
  Arena<PageId, PageRecord> pages_;
  Arena<UseId, Use> uses_;
  std::deque<Upload> uploads_;  // In the order of queuing, which is that in which they complete.
  SlotCounts claimed_;
  uint64_t last_request_ = 0;
  uint64_t resident_pages_ = 0;
  Counters counters_;
  PageObserver* observer_ = nullptr;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_LEDGER_H_
