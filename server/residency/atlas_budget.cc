#include "server/residency/atlas_budget.h"

#include <algorithm>

namespace tessera {
namespace {

using std::chrono_literals::operator""s;

// An atlas is the unit in which memory moves between shapes.
constexpr uint64_t kAtlasesInBudget = 16;
constexpr uint64_t kSmallSlotAtlasesInBudget = 128;
constexpr uint32_t kSmallSlotBytes = 8 << 10;
constexpr uint64_t kMaxAtlasBytes = 256 << 20;
constexpr uint64_t kMinAtlasSlots = 4;
// How long pages may take to move out of a draining atlas before they are unmapped instead.
constexpr Time kDrainTime = 2s;
constexpr Time kKeepTime = std::chrono::milliseconds(100);
constexpr Time kAllocationRetry = std::chrono::milliseconds(200);

}  // namespace

void AtlasBudget::SetBudget(uint64_t budget) {
  before_cut_ = allocated_ > budget ? std::max(before_cut_, budget_) : 0;
  budget_ = budget;
  standard_.clear();
}

// Atlases are as tall as they can be, since a run of slots ends with its column.
AtlasBudget::Sizing AtlasBudget::Largest(SlotShape shape, uint64_t slots, uint64_t byte_limit) {
  const uint64_t most = kMaxAtlasEdge / shape.edge;
  slots = std::min({slots, byte_limit / shape.bytes(), most * most});
  while (slots > 0) {
    const uint32_t columns = (slots + most - 1) / most;
    const AtlasPlan plan{shape, columns, static_cast<uint32_t>(slots / columns)};
    const uint64_t bytes = backend_.Measure(plan);
    if (bytes <= byte_limit) return {plan, bytes};
    slots = std::min<uint64_t>(plan.slots() - 1, plan.slots() * byte_limit / bytes + 1);
  }
  return {};
}

// Largest() comes down in strides, which can pass a few rows that would have fitted.
AtlasBudget::Sizing AtlasBudget::Fullest(SlotShape shape, uint64_t slots, uint64_t byte_limit) {
  Sizing atlas = Largest(shape, slots, byte_limit);
  while (atlas.bytes > 0) {
    const Sizing taller = Largest(shape, atlas.plan.slots() + atlas.plan.columns, UINT32_MAX);
    if (taller.plan.slots() <= atlas.plan.slots() || taller.bytes > byte_limit) break;
    atlas = taller;
  }
  return atlas;
}

AtlasBudget::Sizing AtlasBudget::Standard(ShapeId shape, uint64_t budget) {
  const auto [entry, is_new] = standard_.try_emplace({shape, budget});
  if (is_new) {
    const SlotPool::Shape& of = pool_.shape(shape);
    const uint64_t share =
        of.slot_bytes < kSmallSlotBytes ? kSmallSlotAtlasesInBudget : kAtlasesInBudget;
    const uint64_t bytes = std::min(budget / share, kMaxAtlasBytes);
    // A budget of a few slots is still split, so that a second shape finds room.
    const uint64_t fewest = std::clamp<uint64_t>(budget / 8 / of.slot_bytes, 1, kMinAtlasSlots);
    const Sizing first = Largest(of.shape, std::max(bytes / of.slot_bytes, fewest), budget);
    // A driver rounds a small image up by much, and more slots may fit in the same bytes.
    const Sizing fuller = Largest(of.shape, kMaxAtlasBytes, first.bytes);
    entry->second = fuller.plan.slots() > first.plan.slots() ? fuller : first;
  }
  return entry->second;
}

AtlasBudget::Sizing AtlasBudget::OneSlot(ShapeId shape) {
  const auto [entry, is_new] = one_slot_.try_emplace(shape);
  if (is_new) entry->second = Largest(pool_.shape(shape).shape, 1, UINT32_MAX);
  return entry->second;
}

uint64_t AtlasBudget::AtlasBytes(ShapeId shape) { return Standard(shape, budget_).bytes; }

uint64_t AtlasBudget::LeastBytes(ShapeId shape, uint32_t slots, const Sizing& standard) {
  uint64_t last = 0;
  for (uint32_t rest = slots % standard.plan.slots(); rest > 0 && last < standard.bytes;) {
    const Sizing atlas = Largest(pool_.shape(shape).shape, rest, UINT32_MAX);
    last += atlas.bytes > 0 ? atlas.bytes : standard.bytes;
    rest -= atlas.plan.slots();
  }
  return slots / standard.plan.slots() * standard.bytes + std::min(last, standard.bytes);
}

// An atlas with a guaranteed page in it cannot be cut down, so each shape may keep all but one slot
// of an atlas more than it needs. Only the last shape to get its slots takes just what is left, and
// that can be any which lacks some or has to leave an oversized atlas.
uint64_t AtlasBudget::BytesFor(std::span<const uint32_t> slots, uint64_t budget) {
  struct Unsettled {
    ShapeId shape;
    Sizing standard;
    uint64_t most_bytes;
  };
  std::vector<Unsettled> unsettled;
  uint64_t total = 0;
  for (uint32_t index = 0; index < slots.size(); ++index) {
    if (slots[index] == 0) continue;
    const ShapeId shape{index};
    Sizing standard = Standard(shape, budget);
    if (standard.bytes == 0) standard = OneSlot(shape);
    if (standard.bytes == 0) return UINT64_MAX;  // The device cannot make such an image.
    const uint64_t most_bytes =
        (slots[index] + standard.plan.slots() - 1) * standard.bytes / standard.plan.slots();
    total += most_bytes;
    const auto oversized = [&](AtlasId id) { return pool_.atlas(id).bytes > standard.bytes; };
    if (pool_.shape(shape).capacity < slots[index] ||
        std::ranges::any_of(pool_.shape(shape).atlases, oversized))
      unsettled.push_back({shape, standard, most_bytes});
  }
  if (total <= budget) return total;
  if (unsettled.empty()) return std::min(total, allocated_ - leaving_);
  uint64_t needed = 0;
  for (const auto& [shape, standard, most_bytes] : unsettled)
    needed = std::max(needed, total - most_bytes + LeastBytes(shape, slots[Raw(shape)], standard));
  return needed;
}

uint64_t AtlasBudget::SpareBytes() const {
  int64_t bytes = std::max<int64_t>(0, Limit() - (allocated_ - leaving_));
  for (uint32_t shape = 0; shape < pool_.shape_count(); ++shape)
    bytes += Spare(ShapeId{shape}) * pool_.shape(ShapeId{shape}).slot_bytes;
  return std::max<int64_t>(0, bytes);
}

bool AtlasBudget::AddAtlas(ShapeId shape, uint32_t most_slots) {
  const uint64_t room = Room();
  const bool promised_elsewhere = needy_ && shape != needy_ && leaving_ > 0 && Spare(shape) >= 0;
  if (room < OneSlot(shape).bytes || promised_elsewhere) return false;
  Sizing atlas = Standard(shape, budget_);
  if (atlas.plan.slots() > most_slots)
    atlas = Largest(pool_.shape(shape).shape, most_slots, atlas.bytes);
  if (atlas.bytes > room) {
    // What is left would make a small atlas; a whole one is better if it is only a moment away.
    if (leaving_ > 0 && pool_.shape(shape).capacity > 0 && Spare(shape) >= 0) return false;
    atlas = Fullest(pool_.shape(shape).shape, atlas.plan.slots(), room);
  }
  uint32_t id = 0;
  while (id < kMaxAtlases && pool_.atlas(AtlasId{id}).state != SlotPool::AtlasState::kAbsent) ++id;
  if (atlas.bytes == 0 || id == kMaxAtlases) return false;
  if (!backend_.Create(AtlasId{id}, atlas.plan)) {
    LowerCeiling(allocated_ + atlas.bytes / 4);
    return Grow(shape, most_slots);
  }
  pool_.AddAtlas(AtlasId{id}, atlas.plan, atlas.bytes);
  allocated_ += atlas.bytes;
  return true;
}

void AtlasBudget::LowerCeiling(uint64_t bytes) {
  before_cut_ = 0;
  ceiling_ = std::min(bytes, Limit());
  ceiling_ends_ = now_ + kAllocationRetry;
}

void AtlasBudget::AtlasFailed(AtlasId atlas) {
  if (pool_.atlas(atlas).state == SlotPool::AtlasState::kLive) Drain(atlas, std::nullopt);
  LowerCeiling(allocated_ - leaving_ + pool_.atlas(atlas).bytes / 4);
}

bool AtlasBudget::RoomIsComing(ShapeId shape) {
  const uint64_t least = std::max(AtlasBytes(shape) / 2, OneSlot(shape).bytes);
  return leaving_ > 0 && allocated_ - leaving_ + least <= Limit();
}

std::optional<AtlasId> AtlasBudget::SparableAtlas(ShapeId shape, int64_t spare,
                                                  uint64_t least_bytes) const {
  spare = std::min(spare, int64_t{pool_.shape(shape).capacity} - views_.guaranteed(shape));
  std::optional<AtlasId> emptiest;
  for (const AtlasId id : pool_.shape(shape).atlases) {
    if (stuck_[Raw(id)] || pool_.atlas(id).plan.slots() > spare ||
        pool_.atlas(id).bytes < least_bytes)
      continue;
    if (!emptiest || pool_.atlas(id).busy < pool_.atlas(*emptiest).busy) emptiest = id;
  }
  return emptiest;
}

std::optional<uint32_t> AtlasBudget::SmallestAtlas(ShapeId shape) const {
  std::optional<uint32_t> smallest;
  for (const AtlasId id : pool_.shape(shape).atlases) {
    if (!stuck_[Raw(id)])
      smallest = std::min(smallest.value_or(kNone), pool_.atlas(id).plan.slots());
  }
  return smallest;
}

bool AtlasBudget::DrainSpare(const Need& need) {
  std::optional<AtlasId> best;
  int64_t most_spare_bytes = 0;
  // Room that is too small for one slot would only go back to where it came from.
  const uint64_t least_bytes = need.urgent ? 0 : OneSlot(*need.needy).bytes;
  for (uint32_t index = 0; index < pool_.shape_count(); ++index) {
    const ShapeId shape{index};
    const int64_t headroom =
        need.keep_headroom && ledger_.claimed(shape) > 0 ? Headroom(shape) + 1 : 0;
    const int64_t spare = Spare(shape) - headroom - std::ranges::count(need.page_layers, shape);
    const int64_t spare_bytes = spare * pool_.shape(shape).slot_bytes;
    if (shape == need.needy || spare_bytes <= most_spare_bytes ||
        (!need.urgent && now_ < keeps_until_[shape]))
      continue;
    if (const std::optional<AtlasId> atlas = SparableAtlas(shape, spare, least_bytes)) {
      best = atlas;
      most_spare_bytes = spare_bytes;
    }
  }
  if (best) Drain(*best, need.needy);
  return best.has_value();
}

bool AtlasBudget::DrainOversized(std::optional<ShapeId> needy) {
  // Tails and pins may be waiting for an exact set to end. Moving it would lose its pages.
  if (BytesFor(views_.guaranteed(), budget_) > budget_) return false;
  std::optional<AtlasId> largest;
  for (uint32_t index = 0; index < pool_.shape_count(); ++index) {
    for (const AtlasId id : pool_.shape(ShapeId{index}).atlases) {
      const uint64_t bytes = pool_.atlas(id).bytes;
      if (ShapeId{index} == needy || stuck_[Raw(id)] || bytes <= AtlasBytes(ShapeId{index}))
        continue;
      if (!largest || bytes > pool_.atlas(*largest).bytes) largest = id;
    }
  }
  if (largest) Drain(*largest, needy);
  return largest.has_value();
}

void AtlasBudget::Drain(AtlasId atlas, std::optional<ShapeId> needy) {
  if (needy) needy_ = needy;
  for (const uint32_t page : ledger_.Evacuate(atlas)) views_.QueueFill(page);
  draining_.push_back({atlas, now_ + kDrainTime});
  CountLeaving();
}

void AtlasBudget::Rebalance() {
  evictions_seen_.resize(pool_.shape_count());
  const auto evicted = [this](uint32_t shape) {
    return pool_.shape(ShapeId{shape}).evictions - evictions_seen_[shape];
  };
  const auto turnover = [&](uint32_t shape) {
    return static_cast<double>(evicted(shape)) / std::max(1U, pool_.shape(ShapeId{shape}).capacity);
  };
  for (uint32_t busy = 0; busy < pool_.shape_count(); ++busy) {
    // Waits for enough evictions to tell a trend from a burst.
    if (evicted(busy) < 64 || turnover(busy) < 0.5) continue;
    for (uint32_t resting = 0; resting < pool_.shape_count() && leaving_ == 0; ++resting) {
      const ShapeId shape{resting};
      if (turnover(resting) * 8 > turnover(busy)) continue;
      // It keeps a cache as large as what its views need.
      const std::optional<AtlasId> atlas =
          SparableAtlas(shape, Spare(shape) - ledger_.claimed(shape),
                        std::max(AtlasBytes(ShapeId{busy}) / 2, OneSlot(ShapeId{busy}).bytes));
      if (atlas) Drain(*atlas, ShapeId{busy});
    }
    for (uint32_t shape = 0; shape < pool_.shape_count(); ++shape)
      evictions_seen_[shape] += evicted(shape);
  }
}

void AtlasBudget::DrainUnused() {
  for (uint32_t id = 0; id < kMaxAtlases; ++id) {
    const SlotPool::Atlas& atlas = pool_.atlas(AtlasId{id});
    if (atlas.state == SlotPool::AtlasState::kLive && atlas.busy == 0 && !stuck_[id] &&
        atlas.plan.slots() <= Spare(atlas.shape))
      Drain(AtlasId{id}, std::nullopt);
  }
}

void AtlasBudget::FinishDraining() {
  std::erase_if(draining_, [this](Draining& draining) {
    const SlotPool::Atlas& atlas = pool_.atlas(draining.atlas);
    if (now_ >= draining.deadline) {
      draining.deadline = Time::max();
      for (uint32_t index = 0; index < atlas.slots.size(); ++index) {
        while (atlas.slots[index].claims > 0) {
          uint32_t any_page = kNone;
          ledger_.ForEachPageIn(MakeSlotId(draining.atlas, index),
                                [&](uint32_t page) { any_page = page; });
          views_.Displace(any_page);
        }
      }
    }
    if (atlas.busy > 0) return false;
    pool_.Retire(draining.atlas);
    backend_.Retire(draining.atlas);
    return true;
  });
}

void AtlasBudget::AtlasDestroyed(AtlasId atlas) {
  allocated_ -= pool_.atlas(atlas).bytes;
  if (allocated_ <= budget_) before_cut_ = 0;
  pool_.RemoveAtlas(atlas);
  SetStuck(atlas, false);
  if (needy_ && Grow(*needy_)) keeps_until_[*needy_] = now_ + kKeepTime;
  if (leaving_ == 0) needy_.reset();
}

void AtlasBudget::SetStuck(AtlasId atlas, bool stuck) {
  stuck_[Raw(atlas)] = stuck;
  CountLeaving();
}

void AtlasBudget::CountLeaving() {
  leaving_ = 0;
  for (uint32_t id = 0; id < kMaxAtlases; ++id) {
    const SlotPool::Atlas& atlas = pool_.atlas(AtlasId{id});
    if (atlas.state > SlotPool::AtlasState::kLive && !stuck_[id]) leaving_ += atlas.bytes;
  }
}

std::optional<Time> AtlasBudget::NextDeadline(bool anyone_waits) const {
  Time next = anyone_waits && now_ < ceiling_ends_ ? ceiling_ends_ : Time::max();
  for (const auto& [shape, until] : keeps_until_) {
    if (anyone_waits && until > now_) next = std::min(next, until);
  }
  for (const Draining& draining : draining_) next = std::min(next, draining.deadline);
  return next == Time::max() ? std::nullopt : std::optional(next);
}

}  // namespace tessera
