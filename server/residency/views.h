#ifndef TESSERA_SERVER_RESIDENCY_VIEWS_H_
#define TESSERA_SERVER_RESIDENCY_VIEWS_H_

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "common/base/status.h"
#include "server/residency/ledger.h"
#include "server/residency/want.h"

namespace tessera {

struct View;

// A texture as one client has opened it.
struct Binding {
  View* view = nullptr;
  TextureHandle handle{};
  TextureId texture{};
  bool paused = false;   // Its texture's source has all the work that it can take.
  bool stalled = false;  // That source delivers nothing, so absent pages get no room.
  bool refresh_is_next = false;
  PageDirectory<WantId> wants;
  RankedList<WantId, Want, &Want::to_fill> to_fill;
};

struct BoundPage {
  PoolPage key;
  BindingId binding;

  auto operator<=>(const BoundPage&) const = default;
};

// What changes in a client's page table. Unmaps apply before maps.
struct DeltaBatch {
  uint64_t number = 0;
  bool needs_acknowledgement = false;  // Slots wait for it.
  std::vector<WirePage> unmapped;
  std::vector<WirePage> mapped;
  std::vector<RequestNumber> requests;  // One for each mapped page.
  std::vector<uint8_t> layer_counts;    // Likewise.
  std::vector<Placement> layers;        // For each mapped page, one for each of its layers.
};

// A client's figures. A wanted page is claimed, waits for room, or lies dormant.
struct ViewFigures {
  double weight = 1;
  uint32_t want_count = 0;
  uint32_t in_view_count = 0;
  uint64_t wanted_bytes = 0;
  uint64_t waiting_bytes = 0;  // Without prefetches.
  uint64_t dormant_bytes = 0;  // With them.
  uint64_t paid_bytes = 0;
  uint64_t tail_bytes = 0;
  uint64_t pinned_bytes = 0;
  uint64_t whole_bytes = 0;  // Of the whole textures that it has open.
  uint64_t whole_share = 0;  // Its part of those, which it pays beside `paid_bytes`.
  uint64_t hits = 0;
  uint64_t misses = 0;
  Latencies latencies;
};

struct View : ViewFigures {
  // A slot that the client's frames may see until it acknowledges that batch.
  struct Unacknowledged {
    uint64_t batch;
    SlotId slot;
  };

  ClientId id{};
  absl::flat_hash_map<TextureHandle, BindingId> bindings;
  RankedList<WantId, Want, &Want::of_client> waiting;
  RankedList<WantId, Want, &Want::of_client> paid_for;
  SlotCounts pinned_slots;
  uint32_t awaited = 0;

  absl::btree_set<std::pair<Rank, BindingId>> fillable;  // Unpaused bindings, by their best page.

  std::vector<WantId> unsent;  // May also list wants that are gone.
  std::vector<WirePage> unmapped;
  uint64_t last_batch = 0;
  std::deque<Unacknowledged> unacknowledged;

  // Its part of the pool, for comparing with others'.
  double Load(int64_t more_bytes = 0) const {
    return (static_cast<double>(paid_bytes + whole_share) + static_cast<double>(more_bytes)) /
           weight;
  }
  // How many mips coarser than it asks for the client may be seeing, for want of room.
  uint32_t Bias() const {
    return waiting_bytes == 0 ? 0 : std::min(HeightOf(waiting.best_rank()), kMaxHeight) + 1;
  }
};

// Who wants which page, and what each client has been told. It alone writes wants, bindings and
// views. It guarantees that
//  - a page is claimed for all who want it, or for none, and one of them pays for it;
//  - a client hears only of claimed, committed pages;
//  - slots that a client was told of stay held until it acknowledges the batch that ends the
//    mapping.
class Views {
 public:
  Views(Ledger& ledger, SlotPool& pool, const Time& now)
      : ledger_(ledger), pool_(pool), now_(now) {}

  // ---- Clients and their textures ----

  // Due after the pool has learnt of a shape.
  void CountShapes();
  ClientId AddClient();
  // It must have no bindings, and no frame of it may see a slot any more.
  void RemoveClient(ClientId client);
  void SetWeight(ClientId client, double weight) { views_[client]->weight = weight; }
  void SetWholeBytes(ClientId client, uint64_t bytes, uint64_t share) {
    views_[client]->whole_bytes = bytes;
    views_[client]->whole_share = share;
  }
  const View& view(ClientId client) const { return *views_[client]; }
  const std::vector<const View*>& all() const { return all_; }

  BindingId Bind(ClientId client, TextureHandle handle, TextureId texture);
  void Unbind(BindingId binding);
  void SetPaused(BindingId binding, bool paused);
  void SetStalled(BindingId binding, bool stalled);
  const Binding& binding(BindingId id) const { return bindings_[id]; }

  // ---- Wants ----

  const Want& want(WantId id) const { return wants_[id]; }
  // kNo if there is none.
  WantId Find(BoundPage page) const { return bindings_[page.binding].wants.Find(page.key); }
  uint8_t ReasonsFor(BoundPage page) const;
  const View& ViewOf(WantId id) const { return *bindings_[wants_[id].binding].view; }
  [[gnu::always_inline]] void Warm(WantId id) const { wants_.Warm(id); }

  // `visit` may remove the want that it is given.
  template <typename Visit>
  void ForEachWant(PageId page, Visit visit) const {
    for (WantId id = ledger_.page(page).wanters.first(); id != kNo<WantId>;)
      visit(std::exchange(id, wants_[id].of_page.next));
  }

  // Adding kInView again changes the rank.
  void AddReasons(BoundPage bound, uint8_t reasons, Rank view_rank = 0);
  // A hint that AddReasons() is to follow for these, so that they wait for memory together.
  void ExpectReasons(std::span<const BoundPage> pages) const;
  // Gives each want that has any of `reasons` the reasons `instead`.
  void RemoveReasons(std::span<const BoundPage> pages, uint8_t reasons, uint8_t instead = 0);

  // The layers of the pages that have such a promise, and of all that have ever lost it.
  const SlotCounts& slots(Promise promise) const { return promised_[Raw(promise)]; }
  const SlotCounts& released(Promise promise) const { return released_[Raw(promise)]; }
  // Rises whenever any of the latter does.
  uint64_t releases() const { return releases_; }
  bool Has(PoolPage key, Promise promise) const;
  SlotCounts SlotsOf(std::span<const BoundPage> pages) const;
  // What slots() would be if these pages had the promise too. They are sorted.
  SlotCounts SlotsWith(std::span<const BoundPage> pages, Promise promise) const;

  // ---- Room ----

  // Claims a waiting want's page, at the cost of its client.
  void Admit(WantId id);
  // Charges another of the page's clients instead.
  void Transfer(WantId to);
  // Unclaims a page and unmaps it everywhere. Its wants go back to waiting.
  void Displace(PageId page);
  // Has the next search among a client's pages of that rank begin with this one.
  void SearchFrom(WantId payer);

  // ---- Fills ----

  // Queues a fill if the page is claimed, lacks fresh content and has no fill under way.
  void QueueFill(PageId page);
  // The client must have a fillable binding. Absent pages and ones to be replaced take turns.
  WantId NextFill(ClientId client) const;
  void TakeFill(WantId id);
  // Around a commit.
  void EndMappings(PageId page);
  void Publish(PageId page);

  // ---- Batches ----

  static bool HasBatch(const View& of) { return !of.unsent.empty() || !of.unmapped.empty(); }
  void TakeBatch(ClientId client, DeltaBatch& batch);
  Status Acknowledge(ClientId client, uint64_t batch);

 private:
  using WantsOfPage = List<WantId, Want, &Want::of_page>;

  View& Owner(const Want& of) { return *bindings_[of.binding].view; }
  void SetReasons(WantId id, uint8_t reasons, Rank view_rank);
  void CountPromises(WantId id, uint8_t reasons);
  bool AnyImplies(PageId page, Promise promise, WantId except) const;
  void SetAwaited(Want& of, bool awaited);
  void Enlist(WantId id);
  void Delist(WantId id);
  void ChoosePayer(PageId page);
  void EnqueueFill(WantId id);
  void DequeueFill(WantId id);
  template <typename Change>
  void ChangeFillQueue(BindingId binding, Change change);
  void Send(WantId id);
  void EndMapping(Want& of);
  void Unmap(Want& of);

  Ledger& ledger_;
  SlotPool& pool_;
  const Time& now_;
  Arena<ClientId, std::unique_ptr<View>> views_;
  std::vector<const View*> all_;
  Arena<BindingId, Binding> bindings_;
  Arena<WantId, Want> wants_;
  std::array<SlotCounts, kPromiseCount> promised_;
  std::array<SlotCounts, kPromiseCount> released_;
  uint64_t releases_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_VIEWS_H_
