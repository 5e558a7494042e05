#include "server/residency/views.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace tessera {
namespace {

bool NeedsFill(const PageRecord& page) {
  return page.claimed && !page.fresh() && page.fill == FillState::kIdle;
}

// Any want but a mere prefetch puts its page in the client's page table.
bool IsSeen(uint8_t reasons) { return (reasons & ~kPrefetched) != 0; }

}  // namespace

void Views::CountShapes() {
  for (SlotCounts& counts : promised_) counts.resize(pool_.shape_count());
  for (SlotCounts& counts : released_) counts.resize(pool_.shape_count());
}

ClientId Views::AddClient() {
  const ClientId client = views_.Add(std::make_unique<View>());
  views_[client]->id = client;
  all_.push_back(&view(client));
  return client;
}

void Views::RemoveClient(ClientId client) {
  for (const View::Unacknowledged& seen : view(client).unacknowledged) pool_.Release(seen.slot);
  std::erase(all_, &view(client));
  views_.Remove(client);
}

BindingId Views::Bind(ClientId client, TextureHandle handle, TextureId texture) {
  View& opener = *views_[client];
  opener.pinned_slots.resize(pool_.shape_count());
  return opener.bindings[handle] =
             bindings_.Add({.view = &opener, .handle = handle, .texture = texture});
}

void Views::Unbind(BindingId binding) {
  Binding& closing = bindings_[binding];
  for (const WantId id : closing.wants.Records()) SetReasons(id, 0, 0);
  closing.view->bindings.erase(closing.handle);
  bindings_.Remove(binding);
}

void Views::SetPaused(BindingId binding, bool paused) {
  ChangeFillQueue(binding, [&](Binding& changing) { changing.paused = paused; });
}

void Views::SetStalled(BindingId binding, bool stalled) {
  bindings_[binding].stalled = stalled;
  for (const WantId id : bindings_[binding].wants.Records()) {
    const PageRecord& page = ledger_.page(wants_[id].page);
    if (!page.claimed) {
      Delist(id);
      Enlist(id);
    } else if (stalled && !page.resident() && !page.wanters.any_guaranteed()) {
      Displace(wants_[id].page);
    }
  }
}

uint8_t Views::ReasonsFor(BoundPage page) const {
  const WantId id = Find(page);
  return id == kNo<WantId> ? 0 : wants_[id].reasons;
}

[[gnu::flatten]] void Views::ExpectReasons(std::span<const BoundPage> pages) const {
  const auto for_each_tile = [&](auto visit) {
    for (size_t i = 0; i < pages.size(); ++i) {
      if (i > 0 && PageDirectory<WantId>::InOneTile(pages[i - 1].key, pages[i].key)) continue;
      visit(bindings_[pages[i].binding].wants, pages[i].key);
      visit(ledger_.texture(pages[i].key.texture()).pages, pages[i].key);
    }
  };
  for_each_tile([](const auto& directory, PoolPage page) {
    directory.WarmPlace(page);
    asm volatile("");  // Or GCC drops the loop, as one without an effect.
  });
  for_each_tile([](const auto& directory, PoolPage page) { directory.WarmTile(page); });
}

void Views::AddReasons(BoundPage bound, uint8_t reasons, Rank view_rank) {
  View& client = *bindings_[bound.binding].view;
  const WantId id = bindings_[bound.binding].wants.FindOrAdd(bound.key, [&] {
    const PageId page = ledger_.FindOrAdd(bound.key);
    const WantId added = wants_.Add({.page = page, .binding = bound.binding});
    WantId& first = ledger_.wanters(page).first_;
    if (first == kNo<WantId> && !ledger_.page(page).resident())
      ledger_.Report(PageEvent::Kind::kRequested, ledger_.page(page));
    WantsOfPage::Append(wants_, first, added);
    ++client.want_count;
    client.wanted_bytes += ledger_.BytesOf(bound.key);
    return added;
  });

  Want& want = wants_[id];
  const PageRecord& page = ledger_.page(want.page);
  if ((reasons & kInExactSet) != 0 || (reasons & ~want.reasons & (kInView | kInExactFrame)) != 0) {
    ledger_.CountRequest(page.resident());
    ++(page.resident() ? client.hits : client.misses);
    if (!want.missed) want.missed_at_us = now_.count();
    want.missed = !page.resident();
  }
  if ((reasons & kExactReasons) != 0) {
    ledger_.EndBackOff(want.page);
    SetAwaited(want, !(page.claimed && page.fresh()));
    want.awaits_two = page.overtaken;
  }
  SetReasons(id, want.reasons | reasons, (reasons & kInView) != 0 ? view_rank : want.view_rank);
}

void Views::RemoveReasons(std::span<const BoundPage> pages, uint8_t reasons, uint8_t instead) {
  // A few at a time, step by step, so that they wait for memory together.
  constexpr size_t kAtOnce = 32;
  for (; !pages.empty(); pages = pages.subspan(std::min(kAtOnce, pages.size()))) {
    absl::InlinedVector<WantId, kAtOnce> found;
    for (const BoundPage& page : pages.first(std::min(kAtOnce, pages.size()))) {
      const WantId id = Find(page);
      wants_.Warm(id);
      if (id != kNo<WantId>) found.push_back(id);
    }
    for (const WantId id : found) {
      __builtin_prefetch(&ledger_.page(wants_[id].page));
      wants_.Warm(wants_[id].of_client.previous);
      wants_.Warm(wants_[id].of_client.next);
    }
    for (const WantId id : found) ledger_.WarmUse(ledger_.page(wants_[id].page));
    for (const WantId id : found) ledger_.WarmSlot(ledger_.page(wants_[id].page));
    for (const WantId id : found) {
      // A page that is named twice may have lost its want by now.
      const Want& want = wants_[id];
      if ((want.reasons & reasons) == 0) continue;
      const uint8_t left = (want.reasons & ~reasons) | instead;
      SetReasons(id, (left & kPermanentReasons) != 0 ? left : left & ~kDeferred, want.view_rank);
    }
  }
}

// The one place where a want changes: it leaves every list and count, changes, and enters anew.
void Views::SetReasons(WantId id, uint8_t reasons, Rank view_rank) {
  Want& want = wants_[id];
  const PageId page_id = want.page;
  const PageRecord& page = ledger_.page(page_id);
  View& client = Owner(want);

  if (want.reasons != 0) Delist(id);
  DequeueFill(id);
  if (((want.reasons ^ reasons) & ~(kInView | kPrefetched)) != 0) CountPromises(id, reasons);
  if (!IsSeen(reasons) && IsSeen(want.reasons)) Unmap(want);
  client.in_view_count += (reasons & kInView) - (want.reasons & kInView);
  want.reasons = reasons;
  want.view_rank = view_rank;

  if (reasons != 0) {
    Enlist(id);
    if (NeedsFill(page)) EnqueueFill(id);
    if (page.claimed && page.resident()) Send(id);
  } else {
    Wanters& wanters = ledger_.wanters(page_id);
    --client.want_count;
    client.wanted_bytes -= ledger_.BytesOf(page.key);
    bindings_[want.binding].wants.Erase(page.key);
    WantsOfPage::Erase(wants_, wanters.first_, id);
    wants_.Remove(id);
    if (wanters.payer_ == id) wanters.payer_ = kNo<WantId>;
  }
  if (page.claimed) ChoosePayer(page_id);
  if (reasons == 0) ledger_.Tidy(page_id);
}

// For a want that is about to have `reasons`.
void Views::CountPromises(WantId id, uint8_t reasons) {
  Want& want = wants_[id];
  const PoolPage key = ledger_.page(want.page).key;
  for (const Promise promise : {Promise::kGuaranteed, Promise::kHeld, Promise::kPermanent}) {
    const int change = int{Implies(reasons, promise)} - int{Implies(want.reasons, promise)};
    if (change == 0) continue;
    if (promise == Promise::kGuaranteed) {
      const uint32_t now = ledger_.wanters(want.page).guarantees_ += change;
      if (now > (change > 0 ? 1 : 0)) continue;
    } else if (AnyImplies(want.page, promise, id)) {
      continue;
    }
    for (const ShapeId shape : ledger_.ShapesOf(key)) {
      promised_[Raw(promise)][Raw(shape)] += change;
      released_[Raw(promise)][Raw(shape)] += change < 0;
    }
    releases_ += change < 0;
  }

  View& client = Owner(want);
  const auto change_of = [&](Reason reason) {
    return int64_t{(reasons & reason) != 0} - int64_t{(want.reasons & reason) != 0};
  };
  client.tail_bytes += change_of(kInTail) * ledger_.BytesOf(key);
  client.pinned_bytes += change_of(kPinned) * ledger_.BytesOf(key);
  for (const ShapeId shape : ledger_.ShapesOf(key))
    client.pinned_slots[Raw(shape)] += change_of(kPinned);
  if ((reasons & kExactReasons) == 0) SetAwaited(want, false);
}

bool Views::AnyImplies(PageId page, Promise promise, WantId except) const {
  for (WantId id = ledger_.page(page).wanters.first(); id != kNo<WantId>;
       id = wants_[id].of_page.next) {
    if (id != except && Implies(wants_[id].reasons, promise)) return true;
  }
  return false;
}

bool Views::Has(PoolPage key, Promise promise) const {
  const PageId page = ledger_.Find(key);
  if (page == kNo<PageId>) return false;
  return promise == Promise::kGuaranteed ? ledger_.page(page).wanters.any_guaranteed()
                                         : AnyImplies(page, promise, kNo<WantId>);
}

SlotCounts Views::SlotsOf(std::span<const BoundPage> pages) const {
  SlotCounts counts(pool_.shape_count());
  for (size_t i = 0; i < pages.size(); ++i) {
    if (i > 0 && pages[i - 1].key == pages[i].key) continue;
    for (const ShapeId shape : ledger_.ShapesOf(pages[i].key)) ++counts[Raw(shape)];
  }
  return counts;
}

SlotCounts Views::SlotsWith(std::span<const BoundPage> pages, Promise promise) const {
  SlotCounts counts = slots(promise);
  for (size_t i = 0; i < pages.size(); ++i) {
    if ((i > 0 && pages[i - 1].key == pages[i].key) || Has(pages[i].key, promise)) continue;
    for (const ShapeId shape : ledger_.ShapesOf(pages[i].key)) ++counts[Raw(shape)];
  }
  return counts;
}

void Views::SetAwaited(Want& of, bool awaited) {
  Owner(of).awaited += int{awaited} - int{of.awaited};
  of.awaited = awaited;
}

void Views::Enlist(WantId id) {
  Want& want = wants_[id];
  const PageRecord& page = ledger_.page(want.page);
  View& client = Owner(want);
  if (!page.claimed) {
    const bool hopeless = bindings_[want.binding].stalled && !page.resident() && !want.guaranteed();
    want.waiting = !want.idle() && !hopeless;
    if (want.waiting) client.waiting.Append(wants_, want.rank(), id);
    (want.waiting && want.rank() != kLowestRank ? client.waiting_bytes : client.dormant_bytes) +=
        ledger_.BytesOf(page.key);
  } else if (page.wanters.payer() == id) {
    client.paid_for.Append(wants_, want.rank(), id);
    client.paid_bytes += ledger_.BytesOf(page.key);
  }
}

void Views::Delist(WantId id) {
  Want& want = wants_[id];
  const PageRecord& page = ledger_.page(want.page);
  View& client = Owner(want);
  if (!page.claimed) {
    if (want.waiting) client.waiting.Erase(wants_, want.rank(), id);
    (want.waiting && want.rank() != kLowestRank ? client.waiting_bytes : client.dormant_bytes) -=
        ledger_.BytesOf(page.key);
    want.waiting = false;
  } else if (page.wanters.payer() == id) {
    client.paid_for.Erase(wants_, want.rank(), id);
    client.paid_bytes -= ledger_.BytesOf(page.key);
  }
}

// Displacement looks only at the payer's rank. So a guaranteed want pays if the page has one, and
// an idle want only if it has no other.
void Views::ChoosePayer(PageId page_id) {
  const PageRecord& page = ledger_.page(page_id);
  if (page.wanters.first() == kNo<WantId>) return ledger_.Unclaim(page_id);
  const auto will_do = [&](WantId id) {
    return page.wanters.any_guaranteed() ? wants_[id].guaranteed() : !wants_[id].idle();
  };
  if (page.wanters.payer() != kNo<WantId> && will_do(page.wanters.payer())) return;
  WantId id = page.wanters.first();
  while (id != kNo<WantId> && !will_do(id)) id = wants_[id].of_page.next;
  if (id != kNo<WantId>) return Transfer(id);
  if (page.wanters.payer() == kNo<WantId>) Transfer(page.wanters.first());
  if (!page.fresh()) Displace(page_id);
}

void Views::Transfer(WantId to) {
  WantId& payer = ledger_.wanters(wants_[to].page).payer_;
  if (payer != kNo<WantId>) Delist(payer);
  payer = to;
  Enlist(to);
}

void Views::Admit(WantId id) {
  const PageId page = wants_[id].page;
  ForEachWant(page, [this](WantId any) { Delist(any); });
  ledger_.Claim(page);
  Transfer(id);
  ChoosePayer(page);
  if (ledger_.page(page).resident()) {
    Publish(page);
  } else {
    QueueFill(page);
  }
}

void Views::Displace(PageId page) {
  WantId& payer = ledger_.wanters(page).payer_;
  const bool wanted = !wants_[payer].idle();
  Delist(payer);
  payer = kNo<WantId>;
  ForEachWant(page, [this](WantId id) {
    DequeueFill(id);
    Unmap(wants_[id]);
    SetAwaited(wants_[id], (wants_[id].reasons & kExactReasons) != 0);
  });
  ledger_.Unclaim(page, wanted);
  ForEachWant(page, [this](WantId id) { Enlist(id); });
}

void Views::SearchFrom(WantId payer) {
  Owner(wants_[payer]).paid_for.Rotate(wants_, wants_[payer].rank(), payer);
}

template <typename Change>
void Views::ChangeFillQueue(BindingId binding, Change change) {
  Binding& changing = bindings_[binding];
  const auto listed_rank = [&] {
    return changing.paused || changing.to_fill.empty() ? -1 : changing.to_fill.best_rank();
  };
  const int before = listed_rank();
  change(changing);
  const int after = listed_rank();
  if (before == after) return;
  if (before >= 0) changing.view->fillable.erase({before, binding});
  if (after >= 0) changing.view->fillable.insert({after, binding});
}

void Views::QueueFill(PageId page) {
  if (!NeedsFill(ledger_.page(page))) return;
  if (wants_[ledger_.page(page).wanters.payer()].idle()) return Displace(page);
  ForEachWant(page, [this](WantId id) { EnqueueFill(id); });
}

void Views::EnqueueFill(WantId id) {
  Want& want = wants_[id];
  if (want.fill_queued) return;
  want.fill_queued = true;
  const PageRecord& page = ledger_.page(want.page);
  // A guaranteed page that has to leave its atlas may not wait behind one that merely changes.
  const auto urgent = [&] { return want.awaited || (want.guaranteed() && !page.restless); };
  want.fill_rank = page.resident() && !urgent() ? kRefreshRank : want.rank();
  ChangeFillQueue(want.binding,
                  [&](Binding& binding) { binding.to_fill.Append(wants_, want.fill_rank, id); });
}

void Views::DequeueFill(WantId id) {
  Want& want = wants_[id];
  if (!want.fill_queued) return;
  want.fill_queued = false;
  ChangeFillQueue(want.binding,
                  [&](Binding& binding) { binding.to_fill.Erase(wants_, want.fill_rank, id); });
}

WantId Views::NextFill(ClientId client) const {
  const Binding& best = bindings_[view(client).fillable.rbegin()->second];
  const auto& lists = best.to_fill.lists();
  const bool pass_over = lists.back().rank == kRefreshRank && !best.refresh_is_next;
  return pass_over && lists.size() > 1 ? lists[lists.size() - 2].first : lists.back().first;
}

void Views::TakeFill(WantId id) {
  bindings_[wants_[id].binding].refresh_is_next = wants_[id].fill_rank != kRefreshRank;
  DequeueFill(id);
}

void Views::EndMappings(PageId page) {
  ForEachWant(page, [this](WantId id) { EndMapping(wants_[id]); });
}

void Views::Publish(PageId page) {
  if (!ledger_.page(page).claimed) return;
  const bool fresh = ledger_.page(page).fresh();
  ForEachWant(page, [&](WantId id) {
    Want& want = wants_[id];
    if (want.awaited && (fresh || !want.awaits_two)) SetAwaited(want, false);
    if (want.missed) Owner(want).latencies.Add(now_.count() - want.missed_at_us);
    want.missed = want.awaits_two = false;
    Send(id);
    if ((want.reasons & kPrefetched) != 0)
      SetReasons(id, want.reasons & ~kPrefetched, want.view_rank);
  });
}

void Views::Send(WantId id) {
  Want& want = wants_[id];
  // The page can lose its claim while it is being published, when its last prefetch ends.
  if (want.current || want.unsent || !IsSeen(want.reasons) || !ledger_.page(want.page).claimed)
    return;
  View& client = Owner(want);
  // Bounds the list of a client that keeps changing its view and takes no batches.
  if (client.unsent.size() > 2 * size_t{client.want_count} + 1024) {
    std::erase_if(client.unsent, [&](WantId listed) {
      return !wants_[listed].unsent || &ViewOf(listed) != &client;
    });
    std::ranges::sort(client.unsent);
    client.unsent.erase(std::unique(client.unsent.begin(), client.unsent.end()),
                        client.unsent.end());
  }
  want.unsent = true;
  client.unsent.push_back(id);
}

void Views::EndMapping(Want& of) {
  if (!of.current) return;
  of.current = false;
  View& client = Owner(of);
  ledger_.ForEachSlot(ledger_.page(of.page), [&](SlotId slot) {
    pool_.Hold(slot);
    client.unacknowledged.push_back({client.last_batch + 1, slot});
  });
}

void Views::Unmap(Want& of) {
  EndMapping(of);
  of.unsent = false;
  if (!of.mapped) return;
  of.mapped = false;
  Owner(of).unmapped.push_back(ledger_.page(of.page).key.In(bindings_[of.binding].handle));
}

void Views::TakeBatch(ClientId client, DeltaBatch& batch) {
  View& receiver = *views_[client];
  batch.number = ++receiver.last_batch;
  batch.needs_acknowledgement =
      !receiver.unacknowledged.empty() && receiver.unacknowledged.back().batch == batch.number;
  batch.unmapped.swap(receiver.unmapped);
  receiver.unmapped.clear();
  batch.mapped.clear();
  batch.requests.clear();
  batch.layer_counts.clear();
  batch.layers.clear();
  for (const WantId id : receiver.unsent) {
    Want& want = wants_[id];
    if (!want.unsent || &ViewOf(id) != &receiver) continue;
    want.unsent = false;
    want.mapped = want.current = true;
    const PageRecord& page = ledger_.page(want.page);
    batch.mapped.push_back(page.key.In(bindings_[want.binding].handle));
    batch.requests.push_back(page.committed);
    batch.layer_counts.push_back(ledger_.ShapesOf(page.key).size());
    ledger_.ForEachSlot(page, [&](SlotId slot) {
      batch.layers.push_back({slot, pool_[slot].generation, pool_[slot].hash});
    });
  }
  receiver.unsent.clear();
}

Status Views::Acknowledge(ClientId client, uint64_t batch) {
  View& sender = *views_[client];
  if (batch > sender.last_batch) {
    return OutOfRangeError(absl::StrCat(
        "batch ", batch, " was acknowledged, but the last one sent is ", sender.last_batch));
  }
  std::deque<View::Unacknowledged>& seen = sender.unacknowledged;
  for (auto next = seen.begin(); next != seen.end() && next->batch <= batch; ++next)
    pool_.ExpectMove(next->slot);
  for (; !seen.empty() && seen.front().batch <= batch; seen.pop_front())
    pool_.Release(seen.front().slot);
  return OkStatus();
}

}  // namespace tessera
