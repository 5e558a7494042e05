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

ClientId Views::AddClient() {
  const ClientId client{views_.Add(std::make_unique<View>())};
  view(client).id = client;
  all_.push_back(&view(client));
  return client;
}

void Views::RemoveClient(ClientId client) {
  for (const View::Retiring& retiring : view(client).retiring) ledger_.Release(retiring.slot);
  std::erase(all_, &view(client));
  views_.Remove(Raw(client));
}

uint32_t Views::Bind(ClientId client, uint32_t handle, uint32_t texture) {
  guaranteed_.resize(pool_.shape_count());
  permanent_.resize(pool_.shape_count());
  return view(client).bindings[handle] =
             bindings_.Add({.view = &view(client), .handle = handle, .texture = texture});
}

void Views::Unbind(uint32_t binding) {
  Binding& closing = bindings_[binding];
  for (const uint32_t want : closing.wants.Records()) SetReasons(want, 0, 0);
  closing.view->bindings.erase(closing.handle);
  closing.view->last_bound = {kNone, kNone};
  bindings_.Remove(binding);
}

uint32_t Views::FindWant(uint32_t binding, PageKey key) const {
  return bindings_[binding].wants.Find(key);
}

uint8_t Views::ReasonsFor(uint32_t binding, PageKey key) const {
  const uint32_t index = FindWant(binding, key);
  return index == kNone ? 0 : wants_[index].reasons;
}

[[gnu::flatten]] void Views::ExpectReasons(std::span<const BoundPage> pages) const {
  const auto for_each_tile = [&](auto visit) {
    for (size_t i = 0; i < pages.size(); ++i) {
      if (i > 0 && PageDirectory::InOneTile(pages[i - 1].key, pages[i].key)) continue;
      visit(bindings_[pages[i].binding].wants, pages[i].key);
      visit(ledger_.texture(pages[i].key.texture()).pages, pages[i].key);
    }
  };
  for_each_tile([](const PageDirectory& in, PageKey page) {
    in.PrefetchPlace(page);
    asm volatile("");
  });
  for_each_tile([](const PageDirectory& in, PageKey page) { in.PrefetchTile(page); });
}

void Views::AddReason(uint32_t binding, PageKey key, Reason reason, Rank view_rank) {
  View& client = *bindings_[binding].view;
  const uint32_t index = bindings_[binding].wants.FindOrAdd(key, [&] {
    const uint32_t page_index = ledger_.FindOrAdd(key);
    PageRecord& page = ledger_.page(page_index);
    const uint32_t added = wants_.Add({.page = page_index, .binding = binding});
    if (page.first_want == kNone && !page.resident())
      ledger_.Report(PageEvent::Kind::kRequested, page);
    WantsOfPage::Append(wants_, page.first_want, added);
    ++client.want_count;
    client.wanted_bytes += ledger_.BytesOf(key);
    return added;
  });
  Want& want = wants_[index];
  const PageRecord& page = ledger_.page(want.page);
  if (reason == kInExactSet || (reason == kInView && (want.reasons & kInView) == 0)) {
    ++(page.resident() ? ledger_.counters().hits : ledger_.counters().misses);
    ++(page.resident() ? client.hits : client.misses);
    if (!want.missed) want.missed_at_us = now_.count();
    want.missed = !page.resident();
  }
  SetReasons(index, want.reasons | reason, reason == kInView ? view_rank : want.view_rank);
}

void Views::RemoveReason(uint32_t binding, PageKey key, Reason reason) {
  const uint32_t index = FindWant(binding, key);
  if (index != kNone) SetReasons(index, wants_[index].reasons & ~reason, wants_[index].view_rank);
}

void Views::RemoveReason(std::span<const BoundPage> pages, Reason reason) {
  constexpr size_t kAtOnce = 32;
  for (; !pages.empty(); pages = pages.subspan(std::min(kAtOnce, pages.size()))) {
    absl::InlinedVector<uint32_t, kAtOnce> found;
    for (const BoundPage& page : pages.first(std::min(kAtOnce, pages.size()))) {
      const uint32_t index = FindWant(page.binding, page.key);
      wants_.Prefetch(index);
      if (index != kNone) found.push_back(index);
    }
    for (const uint32_t index : found) {
      __builtin_prefetch(&ledger_.page(wants_[index].page));
      wants_.Prefetch(wants_[index].of_client.previous);
      wants_.Prefetch(wants_[index].of_client.next);
    }
    for (const uint32_t index : found) ledger_.PrefetchUse(ledger_.page(wants_[index].page));
    for (const uint32_t index : found) ledger_.PrefetchSlot(ledger_.page(wants_[index].page));
    for (const uint32_t index : found) {
      // A page that is named twice may have lost its want by now.
      const Want& want = wants_[index];
      if ((want.reasons & reason) != 0) SetReasons(index, want.reasons & ~reason, want.view_rank);
    }
  }
}

// The one place where a want changes: it leaves every list and count, changes, and enters anew.
void Views::SetReasons(uint32_t index, uint8_t reasons, Rank view_rank) {
  Want& want = wants_[index];
  const uint32_t page_index = want.page;
  PageRecord& page = ledger_.page(page_index);
  View& client = ViewOf(want);
  if (want.reasons != 0) Delist(index);
  DequeueFill(index);
  CountReasons(want, -1);
  if (!IsSeen(reasons) && IsSeen(want.reasons)) Unmap(want);
  want.reasons = reasons;
  want.view_rank = view_rank;
  CountReasons(want, +1);
  const bool awaited = (reasons & kInExactSet) != 0 && !(page.claimed && page.fresh());
  client.awaited += static_cast<int>(awaited) - static_cast<int>(want.awaited);
  want.awaited = awaited;

  if (reasons != 0) {
    Enlist(index);
    if (NeedsFill(page)) EnqueueFill(index);
    if (page.claimed && page.resident()) Send(index);
  } else {
    --client.want_count;
    client.wanted_bytes -= ledger_.BytesOf(page.key);
    bindings_[want.binding].wants.Erase(page.key);
    WantsOfPage::Erase(wants_, page.first_want, index);
    wants_.Remove(index);
    if (page.sponsor == index) page.sponsor = kNone;
  }
  if (page.claimed) ChooseSponsor(page_index);
  if (reasons == 0) ledger_.Tidy(page_index);
}

void Views::CountReasons(const Want& of, int change) {
  if ((of.reasons & kGuaranteedReasons) == 0) return;
  PageRecord& page = ledger_.page(of.page);
  const auto count = [&](uint16_t& wants, std::vector<uint32_t>& layers) {
    const bool had_any = wants > 0;
    wants += change;
    if (had_any == (wants > 0)) return;
    for (const ShapeId shape : ledger_.ShapesOf(page.key)) layers[Raw(shape)] += change;
  };
  count(page.guarantees, guaranteed_);
  if ((of.reasons & kPermanentReasons) != 0) count(page.permanents, permanent_);
  const int64_t bytes = int64_t{change} * ledger_.BytesOf(page.key);
  if ((of.reasons & kInTail) != 0) ViewOf(of).tail_bytes += bytes;
  if ((of.reasons & kPinned) != 0) ViewOf(of).pinned_bytes += bytes;
}

void Views::Enlist(uint32_t index) {
  const Want& want = wants_[index];
  const PageRecord& page = ledger_.page(want.page);
  View& client = ViewOf(want);
  if (!page.claimed) {
    client.waiting.Append(wants_, want.rank(), index);
    (IsSeen(want.reasons) ? client.waiting_bytes : client.waiting_prefetch_bytes) +=
        ledger_.BytesOf(page.key);
  } else if (page.sponsor == index) {
    client.sponsored.Append(wants_, want.rank(), index);
    client.sponsored_bytes += ledger_.BytesOf(page.key);
  }
}

void Views::Delist(uint32_t index) {
  const Want& want = wants_[index];
  const PageRecord& page = ledger_.page(want.page);
  View& client = ViewOf(want);
  if (!page.claimed) {
    client.waiting.Erase(wants_, want.rank(), index);
    (IsSeen(want.reasons) ? client.waiting_bytes : client.waiting_prefetch_bytes) -=
        ledger_.BytesOf(page.key);
  } else if (page.sponsor == index) {
    client.sponsored.Erase(wants_, want.rank(), index);
    client.sponsored_bytes -= ledger_.BytesOf(page.key);
  }
}

// A claimed page needs a sponsor, and a guaranteed one if it has such a want: displacement looks
// only at the sponsor's rank.
void Views::ChooseSponsor(uint32_t page_index) {
  const PageRecord& page = ledger_.page(page_index);
  if (page.first_want == kNone) return ledger_.Unclaim(page_index);
  const auto will_do = [&](uint32_t index) {
    return page.guarantees == 0 || wants_[index].rank() == kGuaranteedRank;
  };
  if (page.sponsor != kNone && will_do(page.sponsor)) return;
  uint32_t index = page.first_want;
  while (!will_do(index)) index = wants_[index].of_page.next;
  Transfer(index);
}

void Views::Transfer(uint32_t to_want) {
  PageRecord& page = ledger_.page(wants_[to_want].page);
  if (page.sponsor != kNone) Delist(page.sponsor);
  page.sponsor = to_want;
  Enlist(to_want);
}

void Views::Admit(uint32_t want) {
  const uint32_t page = wants_[want].page;
  ForEachWant(page, [this](uint32_t index) { Delist(index); });
  ledger_.Claim(page);
  Transfer(want);
  ChooseSponsor(page);
  if (ledger_.page(page).resident()) {
    Publish(page);
  } else {
    QueueFill(page);
  }
}

void Views::Displace(uint32_t page_index) {
  PageRecord& page = ledger_.page(page_index);
  if (page.resident()) {
    ++ledger_.counters().displacements;
    ledger_.Report(PageEvent::Kind::kDisplaced, page);
  }
  Delist(page.sponsor);
  page.sponsor = kNone;
  ForEachWant(page_index, [this](uint32_t index) {
    DequeueFill(index);
    Unmap(wants_[index]);
  });
  ledger_.Unclaim(page_index);
  ForEachWant(page_index, [this](uint32_t index) { Enlist(index); });
}

template <typename Change>
void Views::ChangeFillQueue(uint32_t binding, Change change) {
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

void Views::QueueFill(uint32_t page) {
  if (NeedsFill(ledger_.page(page)))
    ForEachWant(page, [this](uint32_t index) { EnqueueFill(index); });
}

void Views::EnqueueFill(uint32_t index) {
  Want& want = wants_[index];
  if (want.fill_queued) return;
  want.fill_queued = true;
  ChangeFillQueue(want.binding,
                  [&](Binding& binding) { binding.to_fill.Append(wants_, want.rank(), index); });
}

void Views::DequeueFill(uint32_t want_index) {
  Want& want = wants_[want_index];
  if (!want.fill_queued) return;
  want.fill_queued = false;
  ChangeFillQueue(want.binding, [&](Binding& binding) {
    binding.to_fill.Erase(wants_, want.rank(), want_index);
  });
}

void Views::SetPaused(uint32_t binding, bool paused) {
  ChangeFillQueue(binding, [&](Binding& changing) { changing.paused = paused; });
}

void Views::RetireMappings(uint32_t page) {
  ForEachWant(page, [this](uint32_t index) { Retire(wants_[index]); });
}

void Views::Publish(uint32_t page) {
  if (!ledger_.page(page).claimed) return;
  ForEachWant(page, [this](uint32_t index) {
    Want& want = wants_[index];
    ViewOf(want).awaited -= want.awaited;
    want.awaited = false;
    if (want.missed) ViewOf(want).latencies.Add(now_.count() - want.missed_at_us);
    want.missed = false;
    Send(index);
    if ((want.reasons & kPrefetched) != 0)
      SetReasons(index, want.reasons & ~kPrefetched, want.view_rank);
  });
}

void Views::Send(uint32_t index) {
  Want& want = wants_[index];
  if (want.current || want.unsent || !IsSeen(want.reasons)) return;
  View& client = ViewOf(want);
  // Bounds the list of a client that keeps changing its view and takes no batches.
  if (client.unsent.size() > 2 * size_t{client.want_count} + 1024) {
    std::erase_if(client.unsent, [&](uint32_t listed) {
      return !wants_[listed].unsent || &ViewOf(wants_[listed]) != &client;
    });
    std::ranges::sort(client.unsent);
    client.unsent.erase(std::unique(client.unsent.begin(), client.unsent.end()),
                        client.unsent.end());
  }
  want.unsent = true;
  client.unsent.push_back(index);
}

void Views::Retire(Want& of) {
  if (!of.current) return;
  of.current = false;
  View& client = ViewOf(of);
  ledger_.ForEachSlot(ledger_.page(of.page), [&](SlotId slot) {
    ledger_.Hold(slot);
    client.retiring.push_back({client.last_batch + 1, slot});
  });
}

void Views::Unmap(Want& of) {
  Retire(of);
  of.unsent = false;
  if (!of.mapped) return;
  of.mapped = false;
  ViewOf(of).unmapped.push_back(ledger_.page(of.page).key.In(bindings_[of.binding].handle));
}

bool Views::HasBatch(const View& of) { return !of.unsent.empty() || !of.unmapped.empty(); }

void Views::TakeBatch(ClientId client, DeltaBatch& batch) {
  View& receiver = view(client);
  batch.number = ++receiver.last_batch;
  batch.needs_acknowledgement =
      !receiver.retiring.empty() && receiver.retiring.back().batch == batch.number;
  batch.unmapped.swap(receiver.unmapped);
  receiver.unmapped.clear();
  batch.mapped.clear();
  batch.requests.clear();
  batch.layer_counts.clear();
  batch.layers.clear();
  for (const uint32_t index : receiver.unsent) {
    Want& want = wants_[index];
    if (!want.unsent || &ViewOf(want) != &receiver) continue;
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
  View& sender = view(client);
  if (batch > sender.last_batch) {
    return OutOfRangeError(absl::StrCat(
        "batch ", batch, " was acknowledged, but the last one sent is ", sender.last_batch));
  }
  for (const View::Retiring& retiring : sender.retiring) {
    if (retiring.batch > batch) break;
    pool_.ExpectMove(retiring.slot);
  }
  for (; !sender.retiring.empty() && sender.retiring.front().batch <= batch;
       sender.retiring.pop_front()) {
    ledger_.Release(sender.retiring.front().slot);
  }
  return OkStatus();
}

}  // namespace tessera
