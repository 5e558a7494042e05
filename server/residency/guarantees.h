#ifndef TESSERA_SERVER_RESIDENCY_GUARANTEES_H_
#define TESSERA_SERVER_RESIDENCY_GUARANTEES_H_

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "common/base/status.h"
#include "server/residency/atlas_budget.h"

namespace tessera {

// The most that one client may have guaranteed, as parts of the budget.
struct GuaranteeCaps {
  double tails = 0.5;
  double pins = 0.5;
  double exact = 1;
};

struct ExactAnswer {
  uint64_t id;
  Status status;
};

// Pages that pressure cannot take: mip tails, pins and exact sets. Each request fits whole or is
// refused with the bytes that it needs, and then has changed nothing. Exact sets wait their turn
// holding nothing, so two of them cannot deadlock.
class Guarantees {
 public:
  Guarantees(Ledger& ledger, Views& views, AtlasBudget& atlases)
      : ledger_(ledger), views_(views), atlases_(atlases) {}

  void SetCaps(ClientId client, GuaranteeCaps caps) { clients_[client].caps = caps; }
  void Forget(ClientId client);
  void ForgetBinding(uint32_t binding);

  // `reason` is kInTail or kPinned.
  Status Keep(ClientId client, std::vector<BoundPage> pages, Reason reason);
  Status CheckBudget(uint64_t budget);

  // Replaces the client's exact set. The answer comes when all of it is resident, or cannot be.
  void RequestExact(ClientId client, uint64_t id, std::vector<BoundPage> pages);
  void AdmitExactSets();
  // Due after admission. Pins that came since, or the driver's padding of small atlases, can leave
  // an admitted set without room. If no other set is to end either, this refuses and releases one.
  bool RefuseBlockedSet();
  bool IsQueued(ClientId client) const { return std::ranges::count(queue_, client) > 0; }
  // The page's source keeps failing.
  void FailExactSetsWith(uint32_t page, const Status& cause);
  std::optional<ExactAnswer> TakeAnswer(ClientId client);

 private:
  struct Client {
    GuaranteeCaps caps;
    std::vector<BoundPage> admitted;  // Sorted.
    std::vector<BoundPage> queued;
    std::optional<uint64_t> unanswered;
    std::optional<ExactAnswer> refusal;
  };

  uint64_t BytesOf(std::span<const BoundPage> pages) const;
  uint64_t BudgetWith(std::span<const BoundPage> pages, bool beside_exact_sets);
  Status CheckFit(const char* what, std::span<const BoundPage> pages, uint64_t own_bytes,
                  double cap);
  void ReleaseAllBut(Client& client, std::span<const BoundPage> kept);

  Ledger& ledger_;
  Views& views_;
  AtlasBudget& atlases_;
  absl::flat_hash_map<ClientId, Client> clients_;
  std::deque<ClientId> queue_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_GUARANTEES_H_
