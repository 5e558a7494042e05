#ifndef TESSERA_SERVER_RESIDENCY_GUARANTEES_H_
#define TESSERA_SERVER_RESIDENCY_GUARANTEES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "common/base/status.h"
#include "server/residency/atlas_budget.h"
#include "server/residency/views.h"

namespace tessera {

// The most that one client may have guaranteed, as parts of the budget.
struct GuaranteeCaps {
  double tails = 0.5;
  double pins = 0.5;
  double exact = 1;
  double wholes = 1;
};

// Mip tails and pins, and the check by which any guarantee is accepted. A request fits whole, or is
// refused with a budget that would be enough, and then has changed nothing.
//
// All guaranteed pages fit the budget at all times. So a new tail or pin is deferred while exact
// frames have its room; and tails give way to pins and to exact sets and frames, and come back.
class Guarantees {
 public:
  Guarantees(const Ledger& ledger, Views& views, const AtlasBudget& atlases, const Time& now)
      : ledger_(ledger), views_(views), atlases_(atlases), now_(now) {}

  void SetCaps(ClientId client, GuaranteeCaps caps) { caps_[client] = caps; }
  void Forget(ClientId client) { caps_.erase(client); }
  void ForgetBinding(BindingId binding);

  // All `pages` here are sorted, and unique.
  Status KeepTail(BindingId binding);
  Status Pin(ClientId client, std::vector<BoundPage> pages);
  // Whether an exact set or frame could be had once others have let go of theirs.
  Status CheckExact(ClientId client, std::span<const BoundPage> pages) const;
  // Whether the client could have a whole texture, for which the loan grows by `block_bytes`.
  Status CheckWhole(ClientId client, uint64_t texture_bytes, uint64_t block_bytes) const;
  // By how much the loan could grow, once exact frames have let go.
  uint64_t RoomForWholes() const { return atlases_.total() - TotalForHolds(atlases_.loan()); }
  Status CheckBudget(uint64_t budget) const;

  bool any_pin_deferred() const { return !deferred_pins_.empty(); }
  std::vector<BoundPage> DeferredPins();
  // They must fit.
  void EnforcePins(std::span<const BoundPage> pages);

  // Defers tails until `pages` fit beside all that is guaranteed, first those that nobody samples.
  // False if even that is not enough.
  bool MakeTailsYield(std::span<const BoundPage> pages);
  // Has deferred tails back in force as far as they fit, some time after they gave way.
  void RestoreTails();
  std::optional<Time> NextDeadline() const;

 private:
  std::vector<BoundPage> TailOf(BindingId binding) const;
  GuaranteeCaps CapsOf(ClientId client) const;
  uint64_t TotalForHolds(uint64_t loan) const;
  Status CheckFit(const char* what, std::span<const BoundPage> pages, uint64_t own_bytes,
                  double cap, uint64_t needed, uint64_t advised) const;
  // Returns the pages that had to be deferred.
  std::vector<BoundPage> Keep(std::span<const BoundPage> pages, Reason reason);
  void Defer(BindingId tail);

  const Ledger& ledger_;
  Views& views_;
  const AtlasBudget& atlases_;
  const Time& now_;
  absl::flat_hash_map<ClientId, GuaranteeCaps> caps_;
  absl::btree_map<BindingId, std::vector<BoundPage>> deferred_pins_;  // Some may have ended.
  absl::btree_set<BindingId> deferred_tails_;
  Time restore_at_{};
};

void SortUnique(std::vector<BoundPage>& pages);

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_GUARANTEES_H_
