#ifndef TESSERA_SERVER_RESIDENCY_ADMISSION_H_
#define TESSERA_SERVER_RESIDENCY_ADMISSION_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "server/residency/atlas_budget.h"

namespace tessera {

// Decides which wanted pages get room when not all can.
//
// Clients are served in the order of their load, each with its best page first. Without room, a
// page displaces another only if that makes things strictly better: the other's client has the
// larger share even after the swap, or it is the same client's page of a lower height. So a still
// view settles and stays settled, and a client's bias changes only when a whole mip is at stake.
class Admission {
 public:
  Admission(const SlotPool& pool, Ledger& ledger, Views& views, AtlasBudget& atlases,
            const Time& now, Time cooldown)
      : pool_(pool),
        ledger_(ledger),
        views_(views),
        atlases_(atlases),
        now_(now),
        cooldown_(cooldown) {}

  void Run();

  // When a page that Run() wanted to displace can be.
  std::optional<Time> NextDeadline() const { return retry_at_; }

 private:
  // A waiting page's case for room.
  struct Bid {
    View& client;
    Rank rank;
    std::span<const ShapeId> layers;
    uint32_t bytes;
    bool view_fits;  // All that the client waits for could be admitted without displacing anything.
    // It has displaced a page, and now gets all its slots: half of them would only be filled again.
    bool committed = false;
  };
  struct Victim {
    uint32_t want = kNone;  // One that can be displaced now.
    bool deserved = false;  // There is one, if perhaps only after its cooldown.
  };

  void MakeRoomToMove();
  bool AdmitBest(View& client);
  uint32_t SlotsNeeded(const PageRecord& page, ShapeId shape) const;
  bool HasProspect(const Bid& bid, ShapeId shape, int64_t slots);
  bool ForceRoom(ShapeId shape, int64_t slots);
  bool MakeRoom(Bid& bid, ShapeId shape, int64_t slots);
  Victim FindVictim(const Bid& bid, std::optional<ShapeId> shape);
  // Visits `owner`'s pages of that shape below `rank`, worst first, until `visit` returns false.
  template <typename Visit>
  void ForEachBelow(const View& owner, Rank rank, std::optional<ShapeId> shape, uint32_t patience,
                    Visit visit) const;
  bool InCooldown(const Bid& bid, const View& owner, uint32_t want);
  // False if the page was only charged to another client.
  bool Displace(uint32_t want);
  void TakeAtlas(const Bid& bid, ShapeId shape);
  std::vector<uint32_t> VictimsForAtlas(const Bid& bid, ShapeId shape, ShapeId donor, size_t count);
  // The want that is least loss to displace: one of that shape without a guarantee, or else
  // `rival`.
  uint32_t CheapestWant(ShapeId shape, uint32_t rival) const;
  // False if only guaranteed pages have that shape.
  bool DisplaceCheapest(ShapeId shape);
  bool FreeAtlasAtAnyCost(std::optional<ShapeId> needy);
  void RetryAt(Time time) { retry_at_ = std::min(time, retry_at_.value_or(time)); }

  const SlotPool& pool_;
  Ledger& ledger_;
  Views& views_;
  AtlasBudget& atlases_;
  const Time& now_;
  const Time cooldown_;
  std::optional<Time> retry_at_;
  absl::flat_hash_map<ClientId, Time> next_atlas_search_;
  std::vector<View*> candidates_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_ADMISSION_H_
