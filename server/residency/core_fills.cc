// The way of a fill through the core: started in turn, staged into slots, committed or retried.
#include <algorithm>

#include "server/residency/core.h"

namespace tessera {
namespace {

using std::chrono_literals::operator""ms;

// A client starts this many fills before it is the next one's turn.
constexpr int kFillsInTurn = 64;
constexpr Time kFirstBackOff = 10ms;
constexpr int kMostDoublings = 9;
// An exact frame fails once one of its pages has, so many times in a row.
constexpr int kExactAttempts = 5;

// A full window opens again only when it has room for many fills. Started one by one, as others
// end, they would each be a job and a copy region.
bool IsFull(uint64_t bytes, uint64_t window, bool was_full) {
  return bytes >= (was_full ? window - window / 8 : window);
}

}  // namespace

void Core::Schedule(std::vector<Fill>& fills) {
  for (; !retries_.empty() && retries_.top().when <= now_; retries_.pop()) {
    const uint32_t index =
        ledger_.FindRequested(retries_.top().fill.page, retries_.top().fill.request);
    if (index == kNone) continue;
    ledger_.page(index).fill = FillState::kIdle;
    views_.QueueFill(index);
  }
  if (idle_at_ && now_ >= *idle_at_) {
    idle_at_.reset();
    atlases_.DrainUnused();
  }
  atlases_.Rebalance();
  atlases_.FinishDraining();
  do {
    guarantees_.AdmitExactSets();
    admission_.Run();
  } while (guarantees_.RefuseBlockedSet());
  StartFills(fills);
  atlases_.FinishDraining();
}

std::optional<Time> Core::NextDeadline() const {
  std::optional<Time> next = atlases_.NextDeadline(under_pressure());
  const auto consider = [&next](std::optional<Time> time) {
    if (time && (!next || *time < *next)) next = time;
  };
  consider(admission_.NextDeadline());
  if (atlases_.allocated() > 0) consider(idle_at_);
  if (!retries_.empty()) consider(retries_.top().when);
  return next;
}

void Core::StartFills(std::vector<Fill>& fills) {
  const std::vector<View*>& clients = views_.all();
  // Goes round until every client in a row has had nothing to start.
  for (size_t idle = 0; idle < clients.size();) {
    View& client = *clients[next_turn_++ % clients.size()];
    int started = 0;
    while (started < kFillsInTurn && StartBestFill(client, fills)) ++started;
    idle = started == kFillsInTurn ? 0 : idle + 1;
  }
}

bool Core::StartBestFill(View& client, std::vector<Fill>& fills) {
  client.short_of_slots = false;
  client.window_full =
      IsFull(client.filling_bytes, options_.client_window_bytes, client.window_full);
  if (client.fillable.empty() || client.window_full) return false;
  const uint32_t want = views_.binding(client.fillable.rbegin()->second).to_fill.best();
  const uint32_t index = views_.want(want).page;
  const PageRecord& page = ledger_.page(index);
  if (page.fill != FillState::kIdle || page.fresh()) {
    views_.DequeueFill(want);  // Another client's turn came first.
    return true;
  }
  if (!HasSlotsFor(page)) {
    const bool none_coming =
        fills_under_way_ == 0 && !atlases_.any_leaving() &&
        std::ranges::all_of(views_.all(), [](const View* any) { return any->retiring.empty(); });
    if (page.resident() && none_coming) {
      // Every slot is in view, so the old content has to go before the new can come.
      views_.Displace(index);
      admission_.Run();
    }
    client.short_of_slots = true;
    return false;
  }
  views_.DequeueFill(want);
  fills.push_back({page.key, ledger_.Request(index), client.id, index});
  ledger_.Report(PageEvent::Kind::kFillStarted, page);
  for (const ShapeId shape : ledger_.ShapesOf(page.key)) ++being_read_[Raw(shape)];
  const uint32_t bytes = ledger_.BytesOf(page.key);
  ++fills_under_way_;
  client.filling_bytes += WindowBytes(page.key);
  sources_[page.key.texture()].filling_bytes += bytes;
  UpdatePause(page.key.texture());
  return true;
}

// The pool grows to its budget before anything cached is evicted.
bool Core::HasSlotsFor(const PageRecord& page) {
  const std::span<const ShapeId> shapes = ledger_.ShapesOf(page.key);
  return std::ranges::all_of(shapes, [&](ShapeId shape) {
    const uint32_t needed = being_read_[Raw(shape)] + std::ranges::count(shapes, shape);
    while (pool_.shape(shape).free < needed && atlases_.Grow(shape)) {
    }
    return pool_.Available(shape) >= needed;
  });
}

// Producers do not count, so that a slow one does not hold up its readers' files.
uint64_t Core::WindowBytes(PageKey page) const {
  return ledger_.texture(page.texture()).shareable ? ledger_.BytesOf(page) : 0;
}

void Core::UpdatePause(uint32_t texture) {
  Source& source = sources_[texture];
  const bool paused = IsFull(source.filling_bytes, source.window_bytes, source.paused);
  if (paused == source.paused) return;
  source.paused = paused;
  for (const uint32_t binding : source.bindings) views_.SetPaused(binding, paused);
}

void Core::ExpectStage(const Fill& fill, std::span<const ContentHash> hashes) const {
  __builtin_prefetch(&ledger_.page(fill.record));
  const std::span<const ShapeId> shapes = ledger_.ShapesOf(fill.page);
  for (size_t layer = 0; layer < shapes.size(); ++layer)
    pool_.ExpectTake(shapes[layer], fill.page, layer, hashes[layer]);
}

bool Core::Stage(const Fill& fill, std::span<const ContentHash> hashes, std::span<SlotId> copy_to) {
  EndRead(fill);
  const std::optional<Outcome> outcome =
      ledger_.PlaceUpload(fill.page, fill.request, hashes, copy_to, fill.record);
  if (outcome == Outcome::kUploadQueued) return true;
  // Without an outcome, hits took the cached slots that this fill had counted on. It starts again.
  if (!outcome) ledger_.page(ledger_.Find(fill.page)).fill = FillState::kIdle;
  EndFill(fill, outcome.value_or(Outcome::kInvalidPhysicalPage), OkStatus());
  return false;
}

void Core::FillFailed(const Fill& fill, const Status& cause) {
  EndRead(fill);
  EndFill(fill, ledger_.FailFill(fill.page, fill.request), cause);
}

Outcome Core::Uploaded(const Fill& fill, bool succeeded) {
  uint32_t committed = kNone;
  const Outcome outcome = ledger_.Complete(fill.page, fill.request, succeeded, [&](uint32_t index) {
    committed = index;
    views_.RetireMappings(index);
  });
  if (committed != kNone) {
    PageRecord& page = ledger_.page(committed);
    page.failures = 0;
    page.committed_ms = now_ / 1ms;
    views_.Publish(committed);
  }
  EndFill(fill, outcome, succeeded ? OkStatus() : InternalError("the copy to the GPU failed"));
  return outcome;
}

void Core::Uploaded(std::span<const Fill> fills) {
  for (size_t i = 0; i < fills.size(); ++i) {
    if (i + 8 < fills.size()) __builtin_prefetch(&ledger_.page(fills[i + 8].record));
    if (i + 4 < fills.size()) views_.PrefetchWant(ledger_.page(fills[i + 4].record).first_want);
    Uploaded(fills[i], true);
  }
}

void Core::EndRead(const Fill& fill) {
  for (const ShapeId shape : ledger_.ShapesOf(fill.page)) --being_read_[Raw(shape)];
}

void Core::EndFill(const Fill& fill, Outcome outcome, const Status& cause) {
  const uint32_t index =
      outcome == Outcome::kCommitted ? kNone : ledger_.FindRequested(fill.page, fill.request);
  if (index != kNone) {
    PageRecord& page = ledger_.page(index);
    if (outcome == Outcome::kUploadFailed) {
      page.fill = FillState::kBackingOff;
      retries_.push(
          {now_ + kFirstBackOff * (1 << std::min<int>(page.failures, kMostDoublings)), fill});
      page.failures += page.failures < UINT8_MAX;
      if (page.failures >= kExactAttempts) guarantees_.FailExactSetsWith(index, cause);
    }
    views_.QueueFill(index);
    ledger_.Tidy(index);
  }
  const uint32_t bytes = ledger_.BytesOf(fill.page);
  --fills_under_way_;
  // The client may be gone, and its number another's.
  if (View* client = views_.Find(fill.client))
    client->filling_bytes -= std::min(WindowBytes(fill.page), client->filling_bytes);
  sources_[fill.page.texture()].filling_bytes -= bytes;
  UpdatePause(fill.page.texture());
  RemoveIfUnused(fill.page.texture());
}

}  // namespace tessera
