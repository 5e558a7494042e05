#ifndef TESSERA_SERVER_RESIDENCY_LEDGER_H_
#define TESSERA_SERVER_RESIDENCY_LEDGER_H_

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "common/format/texture_layout.h"
#include "server/residency/arena.h"
#include "server/residency/outcome.h"
#include "server/residency/page_directory.h"
#include "server/residency/page_set.h"
#include "server/residency/slot_pool.h"

namespace tessera {

enum class FillState : uint8_t { kIdle, kReading, kUploading, kBackingOff };

// A page has a record while it is wanted, resident or being filled.
struct PageRecord {
  PageKey key;
  RequestNumber newest{};
  RequestNumber committed{};
  uint32_t first_use = kNone;  // Its layers' slots, if it is resident.
  FillState fill = FillState::kIdle;
  bool claimed = false;   // Admitted to some view, so not to be evicted.
  bool outdated = false;  // Resident, but to be replaced: invalidated, or in a draining atlas.

  // Kept by the layers above the ledger.
  uint8_t failures = 0;
  uint32_t first_want = kNone;
  uint32_t sponsor = kNone;  // The want whose client is charged for it, while claimed.
  uint32_t committed_ms = 0;
  uint16_t guarantees = 0;  // Wants with a tail, pin or exact reason.
  uint16_t permanents = 0;  // Wants with a tail or pin reason.

  bool resident() const { return first_use != kNone; }
  bool fresh() const { return resident() && !outdated; }
};

// Where one layer of a page lies, or is to.
struct Placement {
  SlotId slot = kNoSlot;
  Generation generation{};
  ContentHash hash;

  bool operator==(const Placement&) const = default;
};

struct Mapping {
  PageKey page;
  RequestNumber request{};
  absl::InlinedVector<Placement, 1> layers;

  bool operator==(const Mapping&) const = default;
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
    PageDirectory pages;
    uint32_t resident_pages = 0;
    PageSet ever_evicted;
  };

  explicit Ledger(SlotPool& pool) : pool_(pool) {}

  uint32_t AddTexture(TextureLayout layout, bool shareable);
  // None of its pages may be wanted or claimed.
  void RemoveTexture(uint32_t texture);
  const Texture& texture(uint32_t id) const { return *textures_[id]; }
  uint32_t texture_end() const { return textures_.end(); }  // Above every id.
  bool IsValid(PageKey key) const {
    return key.texture() < textures_.end() && textures_[key.texture()] &&
           key.mip() < texture(key.texture()).layout.mips() && key.x() < LevelOf(key).pages_x &&
           key.y() < LevelOf(key).pages_y;
  }
  std::span<const ShapeId> ShapesOf(PageKey key) const {
    return {LevelOf(key).shapes.data(), LevelOf(key).layer_count};
  }
  uint32_t BytesOf(PageKey key) const { return LevelOf(key).page_bytes; }

  // `key` must be valid. Find() gives kNone for a page without a record.
  uint32_t Find(PageKey key) const { return texture(key.texture()).pages.Find(key); }
  uint32_t FindOrAdd(PageKey key);
  PageRecord& page(uint32_t index) { return pages_[index]; }
  const PageRecord& page(uint32_t index) const { return pages_[index]; }
  uint32_t page_end() const {
    return pages_.end();
  }  // Above every index. Unused records are blank.
  // Removes the record if nothing needs it.
  void Tidy(uint32_t index);

  // Starts a fill, and makes every earlier one of this page stale.
  RequestNumber Request(uint32_t index);
  // Makes the fill under way stale, and what is resident outdated or, unless claimed, gone.
  void Invalidate(uint32_t index);

  Outcome QueueUpload(PageKey key, RequestNumber request, std::span<const Placement> layers);
  // Finds the slots too: those that have the content already, else new ones, which it lists in
  // `copy_to` (kNoSlot for the others). Gives nothing, and changes nothing, if there are too few.
  std::optional<Outcome> PlaceUpload(PageKey key, RequestNumber request,
                                     std::span<const ContentHash> hashes, std::span<SlotId> copy_to,
                                     uint32_t likely_record = kNone);
  // The source could not deliver.
  Outcome FailFill(PageKey key, RequestNumber request);
  // `before_commit` sees the page's record while it still has its old slots.
  Outcome Complete(PageKey key, RequestNumber request, bool succeeded,
                   absl::FunctionRef<void(uint32_t)> before_commit);
  // The record of a page whose newest request is `request`, else kNone.
  uint32_t FindRequested(PageKey key, RequestNumber request, uint32_t likely = kNone) const;

  // The page's mapping, else that of its nearest resident ancestor.
  std::optional<Mapping> Lookup(PageKey key) const;

  template <typename Visit>
  void ForEachSlot(const PageRecord& of, Visit visit) const {
    for (uint32_t use = of.first_use; use != kNone; use = uses_[use].next_layer)
      visit(uses_[use].slot);
  }
  template <typename Visit>
  void ForEachPageIn(SlotId slot, Visit visit) const {
    for (uint32_t use = pool_[slot].first_use; use != kNone; use = uses_[use].in_slot.next)
      visit(uses_[use].page);
  }
  // Hints that a page's slots are to be used soon. The second needs what the first fetches.
  [[gnu::always_inline]] void PrefetchUse(const PageRecord& of) const {
    uses_.Prefetch(of.first_use);
  }
  [[gnu::always_inline]] void PrefetchSlot(const PageRecord& of) const {
    if (of.resident()) pool_.ExpectMove(uses_[of.first_use].slot);
  }
  uint32_t FirstPageIn(SlotId slot) const {
    return pool_[slot].first_use == kNone ? kNone : uses_[pool_[slot].first_use].page;
  }

  void Claim(uint32_t index);
  void Unclaim(uint32_t index);
  // The slots that claimed pages use, or will once they are resident.
  uint32_t claimed(ShapeId shape) const { return claimed_[Raw(shape)]; }

  void Hold(SlotId slot);
  void Release(SlotId slot);

  // Starts draining an atlas: cached pages go, uploads in flight lose their slots. Returns the
  // claimed pages in it, now outdated.
  std::vector<uint32_t> Evacuate(AtlasId atlas);

  uint64_t resident_pages() const { return resident_pages_; }
  Counters& counters() { return counters_; }
  const Counters& counters() const { return counters_; }
  void set_observer(PageObserver* observer) { observer_ = observer; }
  void Report(PageEvent::Kind kind, const PageRecord& about) const;

 private:
  // One layer of one resident page.
  struct Use {
    SlotId slot = kNoSlot;
    uint32_t page = kNone;
    uint32_t next_layer = kNone;
    Links in_slot;
  };
  using UsesOfSlot = List<Use, &Use::in_slot>;

  struct Upload {
    struct Layer {
      SlotId slot;
      Generation generation;
    };
    PageKey page;
    RequestNumber request;
    uint32_t record;  // The page's, for as long as this request is its newest.
    uint32_t copied_layers =
        0;  // A bit for each; the others share a slot that was assigned before.
    absl::InlinedVector<Layer, 3> layers;
  };

  const Level& LevelOf(PageKey key) const { return texture(key.texture()).levels[key.mip()]; }
  // `index` is a guess at the page's record, and then the record.
  Outcome CheckRequest(PageKey key, RequestNumber request, uint32_t& index) const;
  SlotId TakeSlot(ShapeId shape, PageKey key, uint32_t layer);
  bool IsWritable(PageKey key, std::span<const Placement> layers) const;
  Outcome Queue(uint32_t index, std::span<const Placement> layers);
  Outcome Judge(const Upload& upload, uint32_t index, bool succeeded);
  void Commit(uint32_t index, const Upload& upload);
  void Vacate(uint32_t index);
  void Evict(uint32_t index);
  void CountClaim(const PageRecord& of, int change);
  void Settle(SlotId id);
  Outcome Record(Outcome outcome, PageKey key, RequestNumber request,
                 Upload::Layer first = {kNoSlot, {}});

  SlotPool& pool_;
  Arena<std::unique_ptr<Texture>> textures_;
  Arena<PageRecord> pages_;
  Arena<Use> uses_;
  std::deque<Upload> uploads_;  // In the order of queuing, which is that in which they complete.
  std::vector<uint32_t> claimed_;
  uint64_t last_request_ = 0;
  uint64_t resident_pages_ = 0;
  Counters counters_;
  PageObserver* observer_ = nullptr;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_LEDGER_H_
