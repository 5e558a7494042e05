#ifndef TESSERA_SERVER_RESIDENCY_VIEWS_H_
#define TESSERA_SERVER_RESIDENCY_VIEWS_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "common/base/status.h"
#include "common/format/rank.h"
#include "server/residency/ledger.h"

namespace tessera {

// Why a client wants a page. A want lasts while it has any.
enum Reason : uint8_t {
  kInView = 1,
  kPrefetched = 2,  // To be loaded into the cache, and not mapped.
  kInTail = 4,
  kPinned = 8,
  kInExactSet = 16,
};
inline constexpr uint8_t kPermanentReasons = kInTail | kPinned;
inline constexpr uint8_t kGuaranteedReasons = kPermanentReasons | kInExactSet;

// One client's interest in one page.
struct Want {
  uint32_t page = kNone;
  uint32_t binding = kNone;
  Links of_page;
  Links of_client;  // In `waiting` while the page is unclaimed; in `sponsored` if it pays for it.
  Links to_fill;
  uint32_t missed_at_us = 0;  // While `missed`. Only differences count, so it may wrap.
  Rank view_rank = 0;
  uint8_t reasons = 0;
  bool fill_queued : 1 = false;
  bool unsent : 1 = false;   // The page's mapping is due in the next batch.
  bool mapped : 1 = false;   // The client's page table has some entry for it ...
  bool current : 1 = false;  // ... which names the slots that the page has now.
  bool missed : 1 = false;   // It was asked for while absent, and has not been committed since.
  bool awaited : 1 = false;  // The client's exact set is not complete without it.

  Rank rank() const {
    return (reasons & kGuaranteedReasons) != 0 ? kGuaranteedRank
           : (reasons & kInView) != 0          ? view_rank
                                               : kPrefetchRank;
  }
};

struct View;

// A texture as one client has opened it.
struct Binding {
  View* view = nullptr;
  uint32_t handle = 0;  // The client's own number for it.
  uint32_t texture = 0;
  bool paused = false;  // Its texture's source has all the work that it can take.
  PageDirectory wants;
  RankedList<Want, &Want::to_fill> to_fill;
};

struct BoundPage {
  uint32_t binding;
  PageKey key;  // In the daemon's numbering.

  auto operator<=>(const BoundPage&) const = default;
};

// What changes in a client's page table. Pages carry the client's own texture numbers. Unmaps
// apply before maps.
struct DeltaBatch {
  uint64_t number = 0;
  bool needs_acknowledgement = false;  // Slots wait for it.
  std::vector<PageKey> unmapped;
  std::vector<PageKey> mapped;
  std::vector<RequestNumber> requests;  // One for each mapped page.
  std::vector<uint8_t> layer_counts;    // Likewise.
  std::vector<Placement> layers;        // For each mapped page, one for each of its layers.
};

struct View {
  struct Retiring {
    uint64_t batch;
    SlotId slot;
  };

  ClientId id{};
  double weight = 1;
  absl::flat_hash_map<uint32_t, uint32_t> bindings;  // By handle.
  // The entry of `bindings` that was used last.
  mutable std::pair<uint32_t, uint32_t> last_bound{kNone, kNone};
  uint32_t want_count = 0;
  uint64_t wanted_bytes = 0;

  RankedList<Want, &Want::of_client> waiting;
  uint64_t waiting_bytes = 0;  // Without prefetches.
  uint64_t waiting_prefetch_bytes = 0;
  RankedList<Want, &Want::of_client> sponsored;
  uint64_t sponsored_bytes = 0;
  uint64_t tail_bytes = 0;
  uint64_t pinned_bytes = 0;
  uint32_t awaited = 0;
  uint64_t hits = 0;
  uint64_t misses = 0;
  Latencies latencies;

  absl::btree_set<std::pair<Rank, uint32_t>> fillable;  // Unpaused bindings, by their best page.
  uint64_t filling_bytes = 0;
  bool window_full = false;
  bool short_of_slots = false;  // Its next fill waits for a slot to be retired.

  std::vector<uint32_t> unsent;  // May also list wants that are gone.
  std::vector<PageKey> unmapped;
  uint64_t last_batch = 0;
  std::deque<Retiring> retiring;

  // Its part of the pool, for comparing with others'.
  double Load(int64_t more_bytes = 0) const {
    return (static_cast<double>(sponsored_bytes) + static_cast<double>(more_bytes)) / weight;
  }
  // How many mips coarser than it asks for the client may be seeing, for want of room.
  uint32_t Bias() const {
    return waiting_bytes == 0 ? 0 : std::min(HeightOf(waiting.best_rank()), kMaxHeight) + 1;
  }
};

// Who wants which page, and what each client has been told. It guarantees that
//  - a page is claimed for all who want it, or for none, and one of them is charged;
//  - a client hears only of claimed, committed pages;
//  - slots that a client was told of stay held until it acknowledges the batch that ends the
//  mapping.
class Views {
 public:
  Views(Ledger& ledger, const SlotPool& pool, const Time& now)
      : ledger_(ledger), pool_(pool), now_(now) {}

  ClientId AddClient();
  // It must have no bindings, and no frame of it may see a slot any more.
  void RemoveClient(ClientId client);
  View& view(ClientId client) { return *views_[Raw(client)]; }
  const View& view(ClientId client) const { return *views_[Raw(client)]; }
  // Null if the client has been removed.
  View* Find(ClientId client) { return views_[Raw(client)].get(); }
  const std::vector<View*>& all() const { return all_; }

  uint32_t Bind(ClientId client, uint32_t handle, uint32_t texture);
  void Unbind(uint32_t binding);
  const Binding& binding(uint32_t index) const { return bindings_[index]; }
  const Want& want(uint32_t index) const { return wants_[index]; }
  [[gnu::always_inline]] void PrefetchWant(uint32_t index) const { wants_.Prefetch(index); }
  View& ViewOf(const Want& of) const { return *bindings_[of.binding].view; }

  // `key` is in the daemon's numbering. Adding kInView again changes the rank.
  void AddReason(uint32_t binding, PageKey key, Reason reason, Rank view_rank = 0);
  // A hint that AddReason() is to follow for these, so that they wait for memory together.
  void ExpectReasons(std::span<const BoundPage> pages) const;
  void RemoveReason(uint32_t binding, PageKey key, Reason reason);
  // The same for many, which then wait for memory together.
  void RemoveReason(std::span<const BoundPage> pages, Reason reason);
  uint8_t ReasonsFor(uint32_t binding, PageKey key) const;

  // Claims a waiting want's page, at the cost of its client.
  void Admit(uint32_t want);
  // Charges another of the page's clients instead.
  void Transfer(uint32_t to_want);
  // Unclaims a page and unmaps it everywhere. Its wants go back to waiting.
  void Displace(uint32_t page_index);

  // Queues a fill if the page is claimed, lacks fresh content and has no fill under way.
  void QueueFill(uint32_t page);
  void DequeueFill(uint32_t want_index);
  void SetPaused(uint32_t binding, bool paused);

  // Around a commit.
  void RetireMappings(uint32_t page);
  void Publish(uint32_t page);

  static bool HasBatch(const View& of);
  void TakeBatch(ClientId client, DeltaBatch& batch);
  Status Acknowledge(ClientId client, uint64_t batch);

  // The page layers with a guaranteed, or a permanent, want.
  const std::vector<uint32_t>& guaranteed() const { return guaranteed_; }
  uint32_t guaranteed(ShapeId shape) const {
    return Raw(shape) < guaranteed_.size() ? guaranteed_[Raw(shape)] : 0;
  }
  const std::vector<uint32_t>& permanent() const { return permanent_; }

  // `visit` may remove the want that it is given.
  template <typename Visit>
  void ForEachWant(uint32_t page, Visit visit) const {
    for (uint32_t index = ledger_.page(page).first_want; index != kNone;)
      visit(std::exchange(index, wants_[index].of_page.next));
  }

 private:
  using WantsOfPage = List<Want, &Want::of_page>;

  uint32_t FindWant(uint32_t binding, PageKey key) const;
  void SetReasons(uint32_t index, uint8_t reasons, Rank view_rank);
  void CountReasons(const Want& of, int change);
  void Enlist(uint32_t index);
  void Delist(uint32_t index);
  void ChooseSponsor(uint32_t page_index);
  void EnqueueFill(uint32_t index);
  template <typename Change>
  void ChangeFillQueue(uint32_t binding, Change change);
  void Send(uint32_t index);
  void Retire(Want& of);
  void Unmap(Want& of);

  Ledger& ledger_;
  const SlotPool& pool_;
  const Time& now_;
  Arena<std::unique_ptr<View>> views_;
  std::vector<View*> all_;
  Arena<Binding> bindings_;
  Arena<Want> wants_;
  std::vector<uint32_t> guaranteed_;
  std::vector<uint32_t> permanent_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_VIEWS_H_
