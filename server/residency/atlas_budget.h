#ifndef TESSERA_SERVER_RESIDENCY_ATLAS_BUDGET_H_
#define TESSERA_SERVER_RESIDENCY_ATLAS_BUDGET_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "server/residency/views.h"

namespace tessera {

// The memory behind the atlases.
class AtlasBackend {
 public:
  virtual ~AtlasBackend() = default;
  virtual uint64_t Measure(const AtlasPlan& plan) = 0;
  // False if the device has no room. If that shows only later, Core::AtlasFailed() is due before
  // any upload into the atlas completes.
  virtual bool Create(AtlasId atlas, const AtlasPlan& plan) = 0;
  // No page is in it and no frame can sample it. Core::AtlasDestroyed() is due once its last
  // importer has let go, and not from within this call.
  virtual void Retire(AtlasId atlas) = 0;
};

// Shares one byte budget among the shapes, an atlas at a time. An atlas counts from its creation
// until it is destroyed, and none is created beyond the budget; but while the pool shrinks to a
// lower one, it may still grow within the old one, to give pages somewhere to move.
class AtlasBudget {
 public:
  AtlasBudget(AtlasBackend& backend, SlotPool& pool, Ledger& ledger, Views& views, const Time& now,
              uint64_t budget)
      : backend_(backend),
        pool_(pool),
        ledger_(ledger),
        views_(views),
        now_(now),
        budget_(budget) {}

  uint64_t budget() const { return budget_; }
  uint64_t allocated() const { return allocated_; }
  // What cannot be freed at once goes as Admission displaces pages.
  void SetBudget(uint64_t budget);

  // The budget that so many slots of each shape need, were the budget `budget`.
  uint64_t BytesFor(std::span<const uint32_t> slots, uint64_t budget);

  // Slots that no admitted view claims; below 0 while an atlas drains that could not be spared.
  int64_t Spare(ShapeId shape) const {
    return int64_t{pool_.shape(shape).capacity} - ledger_.claimed(shape);
  }
  uint64_t SpareBytes() const;
  // The spare slots that clients who ask for too much must leave, so that others need not wait for
  // an unmap.
  int64_t Headroom(ShapeId shape) const { return pool_.shape(shape).capacity / 16; }
  uint64_t AtlasBytes(ShapeId shape);

  // Adds an atlas if the budget has room for one.
  bool Grow(ShapeId shape, uint32_t most_slots = kNone) {
    return Room() >= pool_.shape(shape).slot_bytes && AddAtlas(shape, most_slots);
  }
  // Whether atlases are on their way out that will make room for one of this shape.
  bool RoomIsComing(ShapeId shape);
  // Drains an atlas that another shape can spare. The room goes to `needy` first.
  struct Need {
    std::optional<ShapeId> needy;
    std::span<const ShapeId> page_layers;  // Each keeps a slot: the page needs them all at once.
    bool keep_headroom = false;
    bool urgent = false;  // Takes even an atlas that has only just been moved.
  };
  bool DrainSpare(const Need& need);
  // Drains an atlas from the time of a larger budget, whose pages then move into smaller ones.
  bool DrainOversized(std::optional<ShapeId> needy);
  // The slots that `shape` must spare before DrainSpare() can take one of its atlases.
  std::optional<uint32_t> SmallestAtlas(ShapeId shape) const;
  bool any_leaving() const { return leaving_ > 0; }
  // Whether waiting can bring no room: no atlas is leaving or stuck, and the device is not full.
  bool at_rest() const {
    return leaving_ == 0 && Limit() == budget_ && std::ranges::count(stuck_, true) == 0;
  }
  bool over_budget() const { return allocated_ - leaving_ > budget_; }

  // Moves an atlas from a shape whose cache rests to one whose cache turns over.
  void Rebalance();
  // Drains every atlas that no view uses.
  void DrainUnused();
  // Retires the atlases that have drained.
  void FinishDraining();
  void AtlasDestroyed(AtlasId atlas);
  void AtlasFailed(AtlasId atlas);
  // While an importer that does not answer has an atlas, draining it would free nothing.
  void SetStuck(AtlasId atlas, bool stuck);

  std::optional<Time> NextDeadline(bool anyone_waits) const;

 private:
  struct Sizing {
    AtlasPlan plan;
    uint64_t bytes = 0;
  };
  struct Draining {
    AtlasId atlas;
    Time deadline;
  };

  Sizing Largest(SlotShape shape, uint64_t slots, uint64_t byte_limit);
  Sizing Fullest(SlotShape shape, uint64_t slots, uint64_t byte_limit);
  Sizing Standard(ShapeId shape, uint64_t budget);
  Sizing OneSlot(ShapeId shape);
  // Of standard atlases, and smaller ones for the rest of the slots.
  uint64_t LeastBytes(ShapeId shape, uint32_t slots, const Sizing& standard);
  uint64_t Limit() const { return now_ < ceiling_ends_ ? std::min(budget_, ceiling_) : budget_; }
  uint64_t Room() const {
    const auto left = [](uint64_t limit, uint64_t used) { return limit - std::min(limit, used); };
    return std::min(left(Limit(), allocated_ - leaving_),
                    left(std::max(Limit(), before_cut_), allocated_));
  }
  bool AddAtlas(ShapeId shape, uint32_t most_slots);
  std::optional<AtlasId> SparableAtlas(ShapeId shape, int64_t spare, uint64_t least_bytes) const;
  void Drain(AtlasId atlas, std::optional<ShapeId> needy);
  void CountLeaving();
  void LowerCeiling(uint64_t bytes);

  AtlasBackend& backend_;
  SlotPool& pool_;
  Ledger& ledger_;
  Views& views_;
  const Time& now_;
  uint64_t budget_;
  uint64_t allocated_ = 0;
  uint64_t leaving_ = 0;     // In atlases that are draining or retired, and not stuck.
  uint64_t before_cut_ = 0;  // The budget before it fell below what was allocated.
  uint64_t ceiling_ = 0;     // After a failed allocation, the limit for a while.
  Time ceiling_ends_{};
  std::vector<Draining> draining_;
  std::optional<ShapeId> needy_;  // Whom the atlases that are leaving make room for.
  // A shape that has been given room keeps it for a while, even if it cannot use it yet. Otherwise
  // two clients could pass an empty atlas back and forth for good.
  absl::flat_hash_map<ShapeId, Time> keeps_until_;
  std::vector<bool> stuck_ = std::vector<bool>(kMaxAtlases);
  absl::flat_hash_map<std::pair<ShapeId, uint64_t>, Sizing> standard_;
  absl::flat_hash_map<ShapeId, Sizing> one_slot_;
  std::vector<uint64_t> evictions_seen_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_ATLAS_BUDGET_H_
