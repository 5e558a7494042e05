#ifndef TESSERA_SERVER_RESIDENCY_CORE_H_
#define TESSERA_SERVER_RESIDENCY_CORE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <queue>
#include <span>
#include <vector>

#include "common/base/status.h"
#include "server/residency/admission.h"
#include "server/residency/guarantees.h"

namespace tessera {

struct CoreOptions {
  uint64_t budget = 0;
  // Under pressure, a page is not displaced for this long after it arrived.
  Time cooldown = std::chrono::milliseconds(500);
  // Atlases that no view uses are given back after this long without a request.
  Time idle_time = std::chrono::seconds(30);
  // How far the reads for one client may run ahead. What waits behind can still be cancelled.
  uint64_t client_window_bytes = 48 << 20;
  uint32_t max_wants = 1 << 21;  // For each client.
};

struct SourceOptions {
  bool shareable = true;  // The daemon checks its hashes, so identical pages may share a slot.
  uint64_t window_bytes = 32 << 20;  // Of fills under way at once; 0 while there is no source.
};

// An order to a source: deliver this page's layers.
struct Fill {
  PageKey page;
  RequestNumber request{};
  ClientId client{};        // On whose turn it was started.
  uint32_t record = kNone;  // The page's when it was, which saves looking for it.
};

// The residency state machine. One thread gives it events, calls Schedule(), and carries out the
// fills and batches that result. It knows nothing of Vulkan, gRPC, threads or the clock.
//
//   Want -> Schedule -> Fill -> (source) -> Stage -> (copy) -> Uploaded -> TakeBatch
//   Drop -> TakeBatch -> (frames retire) -> Acknowledge -> the slot may be evicted
//
// Each Fill must come back exactly once, by FillFailed() or by Stage(); and one that Stage()
// queued, once more by Uploaded(). Client events are safe on untrusted input, and name pages by the
// client's own texture handles.
class Core {
 public:
  Core(const CoreOptions& options, std::unique_ptr<EvictionPolicy> policy, AtlasBackend& backend);
  Core(const Core&) = delete;

  void SetTime(Time now) { now_ = now; }

  // A texture lives until it is released, its last binding is closed and its last fill is back.
  uint32_t AddTexture(TextureLayout layout, SourceOptions source);
  void ReleaseTexture(uint32_t texture);
  void SetSourceWindow(uint32_t texture, uint64_t window_bytes);
  // Resident pages stay mapped until their replacements commit.
  void Invalidate(uint32_t texture, PageRect rect);

  ClientId AddClient();
  void Configure(ClientId client, double weight, GuaranteeCaps caps);
  // Closes all that it has open. Its slots stay held until RemoveClient(), which is due once none
  // of its frames can sample them.
  void Disconnect(ClientId client);
  void RemoveClient(ClientId client);

  Status Open(ClientId client, uint32_t handle, uint32_t texture);
  Status Close(ClientId client, uint32_t handle);
  // For a page that is wanted already, changes the rank.
  Status Want(ClientId client, std::span<const PageKey> pages, std::span<const Rank> ranks);
  Status Want(ClientId client, PageKey page, Rank rank) {
    return Want(client, {&page, 1}, {&rank, 1});
  }
  Status Drop(ClientId client, std::span<const PageKey> pages);
  Status Drop(ClientId client, PageKey page) { return Drop(client, {&page, 1}); }
  Status Prefetch(ClientId client, PageKey page);
  Status Pin(ClientId client, std::span<const PageKey> pages);
  Status Unpin(ClientId client, std::span<const PageKey> pages);
  // Fails only for invalid pages. Refusals come through TakeExactAnswer().
  Status RequestExact(ClientId client, uint64_t id, std::span<const PageKey> pages);
  Status Acknowledge(ClientId client, uint64_t batch);

  Status SetBudget(uint64_t budget);
  void AtlasDestroyed(AtlasId atlas);
  void AtlasFailed(AtlasId atlas) { atlases_.AtlasFailed(atlas); }
  void SetAtlasStuck(AtlasId atlas, bool stuck);

  // Acts on the events so far, and appends the fills to start. Call it again by NextDeadline().
  void Schedule(std::vector<Fill>& fills);
  std::optional<Time> NextDeadline() const;

  // The source delivered layers with these hashes. If true, copy each to its slot in `copy_to`
  // (those with kNoSlot are there already), and call Uploaded() in the order of these calls.
  bool Stage(const Fill& fill, std::span<const ContentHash> hashes, std::span<SlotId> copy_to);
  // A hint that Stage() is to follow soon, so that it does not wait for memory.
  void ExpectStage(const Fill& fill, std::span<const ContentHash> hashes) const;
  void FillFailed(const Fill& fill, const Status& cause);
  Outcome Uploaded(const Fill& fill, bool succeeded);
  // The same for many that succeeded.
  void Uploaded(std::span<const Fill> fills);

  bool HasBatch(ClientId client) const { return Views::HasBatch(views_.view(client)); }
  void TakeBatch(ClientId client, DeltaBatch& batch) { views_.TakeBatch(client, batch); }
  // To be sent no earlier than the batch that is due.
  std::optional<ExactAnswer> TakeExactAnswer(ClientId client) {
    return guarantees_.TakeAnswer(client);
  }

  // Whether the budget is exceeded, or some client but `except` waits for room or for a slot.
  bool under_pressure(std::optional<ClientId> except = std::nullopt) const;

  uint64_t fills_under_way() const { return fills_under_way_; }
  const SlotPool& pool() const { return pool_; }
  const Ledger& ledger() const { return ledger_; }
  const Views& views() const { return views_; }
  const AtlasBudget& atlases() const { return atlases_; }
  const Counters& counters() const { return ledger_.counters(); }
  void set_observer(PageObserver* observer) { ledger_.set_observer(observer); }

 private:
  struct Source {
    uint64_t window_bytes = 0;
    uint64_t filling_bytes = 0;
    bool released = false;
    bool paused = false;
    std::vector<uint32_t> bindings;
  };
  struct Retry {
    Time when;
    Fill fill;
    bool operator<(const Retry& other) const { return when > other.when; }
  };

  // Nothing if the client has no such page, and then Refusal() says why.
  std::optional<BoundPage> Resolve(const View& client, PageKey page) const;
  static Status Refusal(const View& client, PageKey page);
  Result<std::vector<BoundPage>> Resolve(ClientId client, std::span<const PageKey> pages) const;
  Status CheckWantCount(ClientId client, size_t more) const;
  void Unbind(uint32_t binding);
  void RemoveIfUnused(uint32_t texture);
  void NoteRequest();

  void StartFills(std::vector<Fill>& fills);
  bool StartBestFill(View& client, std::vector<Fill>& fills);
  bool HasSlotsFor(const PageRecord& page);
  uint64_t WindowBytes(PageKey page) const;
  void UpdatePause(uint32_t texture);
  void EndRead(const Fill& fill);
  void EndFill(const Fill& fill, Outcome outcome, const Status& cause);

  const CoreOptions options_;
  Time now_{};
  std::unique_ptr<EvictionPolicy> policy_;
  SlotPool pool_;
  Ledger ledger_;
  Views views_;
  AtlasBudget atlases_;
  Admission admission_;
  Guarantees guarantees_;

  std::vector<Source> sources_;       // By texture.
  std::vector<uint32_t> being_read_;  // By shape: the slots that fills under way will need.
  std::priority_queue<Retry> retries_;
  std::optional<Time> idle_at_;
  uint64_t fills_under_way_ = 0;
  size_t next_turn_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_CORE_H_
