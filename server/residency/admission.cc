#include "server/residency/admission.h"

#include <algorithm>

namespace tessera {
namespace {

using std::chrono_literals::operator""ms;

// A client is admitted this many pages before the loads are compared again.
constexpr int kTurn = 32;
// How many of a client's worst pages are looked at for one of the right shape.
constexpr uint32_t kPatience = 64;
// Looking for a whole atlas of victims is costly, so a client does it only so often.
constexpr Time kAtlasSearchInterval = 100ms;

Rank LowestRankAtHeightOf(Rank rank) { return rank - WorthOf(rank); }

}  // namespace

void Admission::Run() {
  retry_at_.reset();
  while (atlases_.over_budget() && FreeAtlasAtAnyCost(std::nullopt)) {
  }
  if (atlases_.any_leaving()) MakeRoomToMove();
  candidates_.clear();
  for (View* client : views_.all()) {
    if (!client->waiting.empty()) candidates_.push_back(client);
  }
  while (true) {
    // Another's admission can empty a client's list, since a page is admitted for all.
    std::erase_if(candidates_, [](const View* client) { return client->waiting.empty(); });
    if (candidates_.empty()) return;
    View& client = *std::ranges::min(candidates_, {}, [](const View* of) {
      const Rank best = of->waiting.best_rank();
      return std::tuple(best != kGuaranteedRank, best == kPrefetchRank, of->Load());
    });
    const bool guaranteed = client.waiting.best_rank() == kGuaranteedRank;
    for (int turn = 0; turn < kTurn && !client.waiting.empty() &&
                       guaranteed == (client.waiting.best_rank() == kGuaranteedRank);
         ++turn) {
      if (AdmitBest(client)) continue;
      std::erase(candidates_, &client);
      break;
    }
  }
}

// While atlases drain, leaves every page that stays claimed a slot to move to, guaranteed pages
// before any other.
void Admission::MakeRoomToMove() {
  // Making room for one shape can take an earlier one's only atlas.
  for (bool changed = true; std::exchange(changed, false);) {
    for (uint32_t index = 0; index < pool_.shape_count(); ++index) {
      const ShapeId shape{index};
      while (atlases_.Spare(shape) < 0 && pool_.shape(shape).capacity < views_.guaranteed(shape)) {
        const uint32_t lacking = views_.guaranteed(shape) - pool_.shape(shape).capacity;
        if (!atlases_.Grow(shape, lacking) &&
            (atlases_.RoomIsComing(shape) || !FreeAtlasAtAnyCost(shape)))
          break;
        changed = true;
      }
    }
  }
  for (uint32_t index = 0; index < pool_.shape_count(); ++index) {
    const ShapeId shape{index};
    while (atlases_.Spare(shape) < 0 && (atlases_.Grow(shape) || DisplaceCheapest(shape))) {
    }
  }
}

bool Admission::AdmitBest(View& client) {
  const uint32_t index = client.waiting.best();
  const Want& want = views_.want(index);
  const PageRecord& page = ledger_.page(want.page);
  const std::span<const ShapeId> shapes = ledger_.ShapesOf(page.key);
  const bool plenty = std::ranges::all_of(shapes, [&](ShapeId shape) {
    const int64_t enough = atlases_.Headroom(shape) + SlotsNeeded(page, shape);
    while (atlases_.Spare(shape) < enough && atlases_.Grow(shape)) {
    }
    return atlases_.Spare(shape) >= enough;
  });
  if (!plenty) {
    if (want.rank() == kPrefetchRank) {
      views_.RemoveReason(want.binding, page.key, kPrefetched);
      return true;
    }
    Bid bid{client, want.rank(), shapes, ledger_.BytesOf(page.key),
            want.rank() == kGuaranteedRank || client.waiting_bytes <= atlases_.SpareBytes()};
    // Nothing is displaced for one layer unless the others will find room too.
    const auto has_prospect = [&](ShapeId shape) {
      return HasProspect(bid, shape, SlotsNeeded(page, shape));
    };
    const auto make_room = [&](ShapeId shape) {
      return MakeRoom(bid, shape, SlotsNeeded(page, shape));
    };
    if (!std::ranges::all_of(shapes, has_prospect) || !std::ranges::all_of(shapes, make_room))
      return false;
  }
  views_.Admit(index);
  return true;
}

uint32_t Admission::SlotsNeeded(const PageRecord& page, ShapeId shape) const {
  if (!page.resident()) return std::ranges::count(ledger_.ShapesOf(page.key), shape);
  uint32_t needed = 0;
  ledger_.ForEachSlot(page, [&](SlotId slot) {
    needed += pool_.ShapeOf(slot) == shape && pool_[slot].claims == 0;
  });
  return needed;
}

// Where there is none, sets about getting the shape another atlas.
bool Admission::HasProspect(const Bid& bid, ShapeId shape, int64_t slots) {
  const int64_t left = atlases_.Spare(shape) - slots;
  if (slots == 0 || left >= (bid.view_fits ? 0 : atlases_.Headroom(shape))) return true;
  const AtlasBudget::Need need{shape, bid.layers, !bid.view_fits};
  if (atlases_.RoomIsComing(shape) || atlases_.DrainSpare(need)) {
    // Several small atlases may have to go for one of this shape.
    while (!atlases_.RoomIsComing(shape) && atlases_.DrainSpare(need)) {
    }
    return left >= 0;
  }
  const Victim victim = FindVictim(bid, shape);
  if (victim.want != kNone) return true;
  if (victim.deserved) return left >= atlases_.Headroom(shape) / 2;
  if (bid.rank == kGuaranteedRank) return ForceRoom(shape, slots);
  TakeAtlas(bid, shape);
  return false;
}

// For a guaranteed page. False while an atlas is on its way, or if nothing can give way.
bool Admission::ForceRoom(ShapeId shape, int64_t slots) {
  while (!atlases_.RoomIsComing(shape) && FreeAtlasAtAnyCost(shape)) {
  }
  // FindVictim() gives up behind many pages of other shapes.
  while (!atlases_.any_leaving() && atlases_.Spare(shape) < slots && DisplaceCheapest(shape)) {
  }
  return atlases_.Spare(shape) >= slots;
}

bool Admission::MakeRoom(Bid& bid, ShapeId shape, int64_t slots) {
  if (slots == 0) return true;
  while (atlases_.Spare(shape) - slots < atlases_.Headroom(shape)) {
    const bool must = atlases_.Spare(shape) < slots;
    if (!must && atlases_.RoomIsComing(shape)) break;
    Victim victim = FindVictim(bid, shape);
    if (victim.want == kNone && must && bid.committed)
      victim = FindVictim({bid.client, kGuaranteedRank}, shape);
    // All that seemed to be victims were only charged to others.
    if (!victim.deserved && !bid.view_fits && !bid.committed) return false;
    if (victim.want == kNone) break;
    // Headroom is restored only at the cost of a view that does not fit anyway.
    if (!must && views_.ViewOf(views_.want(victim.want)).waiting_bytes <= atlases_.SpareBytes())
      break;
    if (Displace(victim.want)) bid.committed = true;
  }
  return atlases_.Spare(shape) >= slots;
}

template <typename Visit>
void Admission::ForEachBelow(const View& owner, Rank rank, std::optional<ShapeId> shape,
                             uint32_t patience, Visit visit) const {
  for (const auto& [list_rank, first] : owner.sponsored.lists()) {
    if (list_rank >= rank) return;
    uint32_t passed_over = 0;
    for (uint32_t index = first; index != kNone && passed_over < patience;
         index = views_.want(index).of_client.next) {
      const PageKey key = ledger_.page(views_.want(index).page).key;
      if (shape && std::ranges::count(ledger_.ShapesOf(key), *shape) == 0) {
        ++passed_over;
      } else if (!visit(index)) {
        return;
      }
    }
  }
}

Admission::Victim Admission::FindVictim(const Bid& bid, std::optional<ShapeId> shape) {
  Victim victim;
  const View* chosen = nullptr;
  for (const View* owner : views_.all()) {
    if (chosen != nullptr && owner->Load() <= chosen->Load()) continue;
    // The pages of `owner` below this rank have to give way.
    Rank limit = kPrefetchRank + 1;
    if (bid.rank == kGuaranteedRank ||
        owner->Load(-int64_t{bid.bytes}) >= bid.client.Load(bid.bytes)) {
      limit = kGuaranteedRank;
    } else if (owner == &bid.client) {
      limit = std::max(limit, LowestRankAtHeightOf(bid.rank));
    }
    uint32_t tries = 0;
    ForEachBelow(*owner, limit, shape, kPatience, [&](uint32_t want) {
      victim.deserved = true;
      if (InCooldown(bid, *owner, want)) return ++tries < kPatience;
      victim.want = want;
      chosen = owner;
      return false;
    });
  }
  return victim;
}

// The cooldown calms rivals. It does not hold up an exact frame, nor a client whose whole view is
// smaller than the owner's share.
bool Admission::InCooldown(const Bid& bid, const View& owner, uint32_t want) {
  const PageRecord& page = ledger_.page(views_.want(want).page);
  const bool modest =
      static_cast<double>(bid.client.wanted_bytes) / bid.client.weight < owner.Load();
  if (bid.rank == kGuaranteedRank || modest || !page.resident()) return false;
  const std::chrono::milliseconds age(static_cast<uint32_t>(now_ / 1ms) - page.committed_ms);
  if (age >= cooldown_) return false;
  RetryAt(now_ - now_ % 1ms + cooldown_ - age);
  return true;
}

// A page that a more modest client wants too is not unmapped, but charged to that client.
bool Admission::Displace(uint32_t want) {
  const uint32_t page = views_.want(want).page;
  const int64_t bytes = ledger_.BytesOf(ledger_.page(page).key);
  double lowest = views_.ViewOf(views_.want(want)).Load(-bytes);
  uint32_t heir = kNone;
  views_.ForEachWant(page, [&](uint32_t other) {
    const double load = views_.ViewOf(views_.want(other)).Load(bytes);
    if (load > lowest) return;
    lowest = load;
    heir = other;
  });
  if (heir != kNone) {
    views_.Transfer(heir);
  } else {
    views_.Displace(page);
  }
  return heir == kNone;
}

// Displaces an atlas's worth of another shape's pages, all at once or none: freed slots that did
// not add up to an atlas would only be filled again.
void Admission::TakeAtlas(const Bid& bid, ShapeId shape) {
  Time& next_search = next_atlas_search_[bid.client.id];
  for (uint32_t index = 0; index < pool_.shape_count(); ++index) {
    const ShapeId donor{index};
    const std::optional<uint32_t> slots = atlases_.SmallestAtlas(donor);
    if (donor == shape || !slots || pool_.shape(donor).atlases.size() < 2) continue;
    if (now_ < next_search) return RetryAt(next_search);
    const size_t count =
        std::max<int64_t>(1, *slots + atlases_.Headroom(donor) - atlases_.Spare(donor));
    const std::vector<uint32_t> victims = VictimsForAtlas(bid, shape, donor, count);
    if (victims.size() < count) continue;
    for (const uint32_t page : victims) views_.Displace(page);
    atlases_.DrainSpare({.needy = shape, .urgent = true});
    return;
  }
  next_search = now_ + kAtlasSearchInterval;
}

std::vector<uint32_t> Admission::VictimsForAtlas(const Bid& bid, ShapeId shape, ShapeId donor,
                                                 size_t count) {
  // Every shape in demand gets one atlas, whatever the shares.
  const bool first_atlas = pool_.shape(shape).capacity == 0;
  const double level =
      first_atlas ? 0
                  : bid.client.Load(std::min(atlases_.AtlasBytes(shape), bid.client.waiting_bytes));
  std::vector<View*> owners = views_.all();
  std::ranges::stable_sort(owners, std::greater(), [](const View* owner) { return owner->Load(); });
  std::vector<uint32_t> victims;
  for (const View* owner : owners) {
    const bool own = owner == &bid.client && !first_atlas;
    int64_t taken = 0;
    ForEachBelow(
        *owner, own ? LowestRankAtHeightOf(bid.rank) : kGuaranteedRank, donor, kNone,
        [&](uint32_t want) {
          const uint32_t page = views_.want(want).page;
          taken += ledger_.BytesOf(ledger_.page(page).key);
          if (victims.size() == count || (!own && owner->Load(-taken) < level)) return false;
          // Pages that others see too, or whose slots others share, are not the owner's to give up.
          const bool alone = views_.want(want).of_page.previous == want || first_atlas || own;
          bool frees_slot = true;
          ledger_.ForEachSlot(ledger_.page(page), [&](SlotId slot) {
            frees_slot = frees_slot && (pool_.ShapeOf(slot) != donor || pool_[slot].claims == 1);
          });
          if (alone && frees_slot && !InCooldown(bid, *owner, want)) victims.push_back(page);
          return true;
        });
  }
  return victims;
}

uint32_t Admission::CheapestWant(ShapeId shape, uint32_t rival) const {
  const auto cost = [this](uint32_t of) {
    return std::pair(-views_.ViewOf(views_.want(of)).Load(), views_.want(of).rank());
  };
  for (const View* owner : views_.all()) {
    ForEachBelow(*owner, kGuaranteedRank, shape, rival == kNone ? kNone : kPatience,
                 [&](uint32_t want) {
                   if (rival == kNone || cost(want) < cost(rival)) rival = want;
                   return false;
                 });
  }
  return rival;
}

bool Admission::DisplaceCheapest(ShapeId shape) {
  const uint32_t victim = CheapestWant(shape, kNone);
  if (victim != kNone) Displace(victim);
  return victim != kNone;
}

// For guaranteed pages and budget cuts, which have been checked to fit.
bool Admission::FreeAtlasAtAnyCost(std::optional<ShapeId> needy) {
  while (!atlases_.DrainSpare({.needy = needy, .urgent = true})) {
    uint32_t victim = kNone;
    for (uint32_t index = 0; index < pool_.shape_count(); ++index) {
      const ShapeId donor{index};
      const std::optional<uint32_t> slots = atlases_.SmallestAtlas(donor);
      if (donor == needy || !slots ||
          pool_.shape(donor).capacity - *slots < views_.guaranteed(donor))
        continue;
      victim = CheapestWant(donor, victim);
    }
    if (victim == kNone) return atlases_.DrainOversized(needy);
    Displace(victim);
  }
  return true;
}

}  // namespace tessera
