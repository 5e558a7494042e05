#include "server/residency/ledger.h"

#include <algorithm>
#include <bit>

namespace tessera {

uint32_t Ledger::AddTexture(TextureLayout layout, bool shareable) {
  std::vector<Level> levels(layout.mips());
  for (uint32_t mip = 0; mip < layout.mips(); ++mip) {
    levels[mip] = {layout.level(mip).pages_x, layout.level(mip).pages_y, layout.PageBytes(mip),
                   layout.layer_count()};
    for (uint32_t layer = 0; layer < layout.layer_count(); ++layer)
      levels[mip].shapes[layer] = pool_.ShapeFor(layout.ShapeOf(mip, layer));
  }
  claimed_.resize(pool_.shape_count());
  return textures_.Add(std::make_unique<Texture>(std::move(layout), shareable, std::move(levels)));
}

void Ledger::RemoveTexture(uint32_t texture) {
  for (const uint32_t index : textures_[texture]->pages.Records()) {
    Vacate(index);
    pages_.Remove(index);
  }
  textures_.Remove(texture);
}

uint32_t Ledger::FindOrAdd(PageKey key) {
  return textures_[key.texture()]->pages.FindOrAdd(key, [&] { return pages_.Add({.key = key}); });
}

uint32_t Ledger::FindRequested(PageKey key, RequestNumber request, uint32_t likely) const {
  if (likely != kNone && pages_[likely].newest == request && pages_[likely].key == key)
    return likely;
  const uint32_t index = IsValid(key) ? Find(key) : kNone;
  return index != kNone && pages_[index].newest == request ? index : kNone;
}

void Ledger::Tidy(uint32_t index) {
  const PageRecord& record = pages_[index];
  const bool in_flight = record.fill == FillState::kReading || record.fill == FillState::kUploading;
  if (record.resident() || record.claimed || record.first_want != kNone || in_flight) return;
  textures_[record.key.texture()]->pages.Erase(record.key);
  pages_.Remove(index);
}

RequestNumber Ledger::Request(uint32_t index) {
  pages_[index].fill = FillState::kReading;
  return pages_[index].newest = RequestNumber{++last_request_};
}

void Ledger::Invalidate(uint32_t index) {
  PageRecord& record = pages_[index];
  record.newest = RequestNumber{++last_request_};
  record.fill = FillState::kIdle;
  record.outdated = record.resident();
  if (!record.claimed) Vacate(index);
}

Outcome Ledger::CheckRequest(PageKey key, RequestNumber request, uint32_t& index) const {
  index = FindRequested(key, request, index);
  if (index == kNone && !IsValid(key)) return Outcome::kInvalidPage;
  return index != kNone && pages_[index].fill == FillState::kReading ? Outcome::kUploadQueued
                                                                     : Outcome::kStaleRequest;
}

bool Ledger::IsWritable(PageKey key, std::span<const Placement> layers) const {
  const std::span<const ShapeId> shapes = ShapesOf(key);
  if (layers.size() != shapes.size()) return false;
  for (size_t i = 0; i < layers.size(); ++i) {
    const Placement& layer = layers[i];
    if (!pool_.IsLive(layer.slot) || pool_.ShapeOf(layer.slot) != shapes[i]) return false;
    const Slot& slot = pool_[layer.slot];
    const bool shared = slot.indexed && slot.hash == layer.hash && texture(key.texture()).shareable;
    const bool blank = !slot.assigned && slot.holds == 0 && slot.first_use == kNone;
    const bool contested = std::ranges::any_of(layers.first(i), [&](const Placement& other) {
      return other.slot == layer.slot && other != layer;
    });
    if (slot.generation != layer.generation || !(shared || blank) || contested) return false;
  }
  return true;
}

Outcome Ledger::QueueUpload(PageKey key, RequestNumber request, std::span<const Placement> layers) {
  uint32_t index = kNone;
  Outcome outcome = CheckRequest(key, request, index);
  if (outcome == Outcome::kUploadQueued && !IsWritable(key, layers))
    outcome = Outcome::kInvalidPhysicalPage;
  return outcome == Outcome::kUploadQueued ? Queue(index, layers) : Record(outcome, key, request);
}

std::optional<Outcome> Ledger::PlaceUpload(PageKey key, RequestNumber request,
                                           std::span<const ContentHash> hashes,
                                           std::span<SlotId> copy_to, uint32_t likely_record) {
  uint32_t index = likely_record;
  if (const Outcome outcome = CheckRequest(key, request, index); outcome != Outcome::kUploadQueued)
    return Record(outcome, key, request);
  const std::span<const ShapeId> shapes = ShapesOf(key);
  const bool shareable = texture(key.texture()).shareable;
  const size_t count = shapes.size();

  // Slots that are to be shared become busy first, so that no other layer evicts them.
  absl::InlinedVector<Placement, kMaxLayers> layers(count);
  uint32_t found = 0;  // A bit for each layer.
  for (size_t i = 0; i < count; ++i) {
    layers[i] = {.slot = shareable ? pool_.FindContent(shapes[i], hashes[i]) : kNoSlot,
                 .hash = hashes[i]};
    if (layers[i].slot == kNoSlot) continue;
    found |= 1U << i;
    Hold(layers[i].slot);
  }
  bool enough = true;
  for (size_t i = 0; i < count; ++i) {
    uint32_t needed = 0;
    for (size_t j = 0; j <= i; ++j) needed += layers[j].slot == kNoSlot && shapes[j] == shapes[i];
    enough = enough && pool_.Available(shapes[i]) >= needed;
  }
  for (size_t i = 0; i < count && enough; ++i) {
    copy_to[i] = kNoSlot;
    for (size_t j = 0; j < i && shareable; ++j) {
      if (shapes[j] == shapes[i] && hashes[j] == hashes[i]) layers[i].slot = layers[j].slot;
    }
    if (layers[i].slot == kNoSlot) copy_to[i] = layers[i].slot = TakeSlot(shapes[i], key, i);
    layers[i].generation = pool_[layers[i].slot].generation;
  }
  const std::optional<Outcome> outcome =
      enough ? std::optional(Queue(index, layers)) : std::nullopt;
  for (; found != 0; found &= found - 1) Release(layers[std::countr_zero(found)].slot);
  return outcome;
}

SlotId Ledger::TakeSlot(ShapeId shape, PageKey key, uint32_t layer) {
  const SlotId id = pool_.Take(shape, key, layer);
  Slot& slot = pool_[id];
  // The next victims are most likely the next slots.
  if (IndexOf(id) + 2 < pool_.atlas(AtlasOf(id)).slots.size()) {
    uses_.Prefetch(pool_[SlotId{Raw(id) + 2}].first_use);
    pages_.Prefetch(FirstPageIn(SlotId{Raw(id) + 1}));
  }
  ++slot.holds;
  while (slot.first_use != kNone) Evict(uses_[slot.first_use].page);
  --slot.holds;
  pool_.Recycle(id);
  return id;
}

Outcome Ledger::Queue(uint32_t index, std::span<const Placement> layers) {
  PageRecord& record = pages_[index];
  record.fill = FillState::kUploading;
  Upload& upload = uploads_.emplace_back(record.key, record.newest, index);
  for (const Placement& layer : layers) {
    const uint32_t bytes = pool_.shape(pool_.ShapeOf(layer.slot)).slot_bytes;
    if (pool_[layer.slot].assigned) {
      counters_.merged_bytes += bytes;
    } else {
      pool_.Assign(layer.slot, layer.hash, texture(record.key.texture()).shareable);
      upload.copied_layers |= 1U << upload.layers.size();
      counters_.uploaded_bytes += bytes;
    }
    Hold(layer.slot);
    upload.layers.push_back({layer.slot, layer.generation});
  }
  counters_.uploads += upload.copied_layers != 0;
  counters_.reuploads += upload.copied_layers != 0 && !record.resident() &&
                         texture(record.key.texture()).ever_evicted.Contains(record.key);
  return Record(Outcome::kUploadQueued, record.key, record.newest, upload.layers[0]);
}

Outcome Ledger::FailFill(PageKey key, RequestNumber request) {
  uint32_t index = kNone;
  const Outcome outcome = CheckRequest(key, request, index);
  if (outcome != Outcome::kUploadQueued) return Record(outcome, key, request);
  pages_[index].fill = FillState::kIdle;
  return Record(Outcome::kUploadFailed, key, request);
}

Outcome Ledger::Complete(PageKey key, RequestNumber request, bool succeeded,
                         absl::FunctionRef<void(uint32_t)> before_commit) {
  const auto is_it = [&](const Upload& any) { return any.request == request && any.page == key; };
  if (uploads_.empty() || !is_it(uploads_.front())) {
    const auto found = std::ranges::find_if(uploads_, is_it);
    if (found == uploads_.end())
      return Record(IsValid(key) ? Outcome::kMissingUpload : Outcome::kInvalidPage, key, request);
    std::rotate(uploads_.begin(), found, std::next(found));
  }
  const Upload& upload = uploads_.front();

  const uint32_t index = pages_[upload.record].newest == request ? upload.record : kNone;
  const Outcome outcome = Judge(upload, index, succeeded);
  if (index != kNone) pages_[index].fill = FillState::kIdle;
  if (outcome == Outcome::kCommitted) {
    before_commit(index);
    Commit(index, upload);
  }
  for (const Upload::Layer& layer : upload.layers) Release(layer.slot);
  Record(outcome, key, request, upload.layers[0]);
  uploads_.pop_front();
  return outcome;
}

// Also notes in the slots what the upload did to them, which holds whether or not it commits.
Outcome Ledger::Judge(const Upload& upload, uint32_t index, bool succeeded) {
  bool reused = false;
  bool written = true;
  for (size_t i = 0; i < upload.layers.size(); ++i) {
    const Upload::Layer& layer = upload.layers[i];
    Slot& slot = pool_[layer.slot];
    if (slot.generation != layer.generation || !pool_.IsLive(layer.slot)) {
      reused = true;
    } else if ((upload.copied_layers >> i & 1) == 0) {
      written = written && slot.written;
    } else if (succeeded) {
      slot.written = 1;
    } else {
      pool_.Recycle(layer.slot);
    }
  }
  if (!succeeded) return Outcome::kUploadFailed;
  if (reused) return Outcome::kReusedPhysicalPage;
  if (!IsValid(upload.page)) return Outcome::kInvalidPage;
  if (index == kNone) return Outcome::kStaleRequest;
  return written ? Outcome::kCommitted : Outcome::kMissingUpload;
}

void Ledger::Commit(uint32_t index, const Upload& upload) {
  PageRecord& record = pages_[index];
  if (record.claimed) CountClaim(record, -1);
  Vacate(index);
  for (size_t layer = upload.layers.size(); layer-- > 0;) {
    const SlotId slot = upload.layers[layer].slot;
    record.first_use = uses_.Add({.slot = slot, .page = index, .next_layer = record.first_use});
    UsesOfSlot::Append(uses_, pool_[slot].first_use, record.first_use);
  }
  record.committed = record.newest;
  ++resident_pages_;
  ++textures_[record.key.texture()]->resident_pages;
  if (record.claimed) CountClaim(record, +1);
}

std::optional<Mapping> Ledger::Lookup(PageKey key) const {
  if (!IsValid(key)) return std::nullopt;
  for (std::optional<PageKey> at = key; at; at = texture(key.texture()).layout.Parent(*at)) {
    const uint32_t index = Find(*at);
    if (index == kNone || !pages_[index].resident()) continue;
    Mapping mapping{*at, pages_[index].committed};
    ForEachSlot(pages_[index], [&](SlotId slot) {
      mapping.layers.push_back({slot, pool_[slot].generation, pool_[slot].hash});
    });
    return mapping;
  }
  return std::nullopt;
}

void Ledger::Claim(uint32_t index) {
  pages_[index].claimed = true;
  CountClaim(pages_[index], +1);
}

void Ledger::Unclaim(uint32_t index) {
  PageRecord& record = pages_[index];
  record.claimed = false;
  CountClaim(record, -1);
  if (record.outdated) Vacate(index);
}

void Ledger::CountClaim(const PageRecord& of, int change) {
  if (!of.resident()) {
    for (const ShapeId shape : ShapesOf(of.key)) claimed_[Raw(shape)] += change;
  }
  ForEachSlot(of, [&](SlotId id) {
    Slot& slot = pool_[id];
    const bool was_claimed = slot.claims > 0;
    slot.claims += change;
    if (was_claimed == (slot.claims > 0)) return;
    claimed_[Raw(pool_.ShapeOf(id))] += change;
    Settle(id);
  });
}

void Ledger::Hold(SlotId slot) {
  if (pool_[slot].holds++ == 0) Settle(slot);
}

void Ledger::Release(SlotId slot) {
  if (--pool_[slot].holds == 0) Settle(slot);
}

void Ledger::Settle(SlotId id) {
  const Slot& slot = pool_[id];
  if (slot.holds > 0 || slot.claims > 0) {
    pool_.Move(id, SlotPlace::kBusy);
  } else if (slot.first_use != kNone) {
    pool_.Move(id, SlotPlace::kCached);
  } else {
    pool_.Move(id, SlotPlace::kFree);
  }
}

void Ledger::Vacate(uint32_t index) {
  PageRecord& record = pages_[index];
  resident_pages_ -= record.resident();
  textures_[record.key.texture()]->resident_pages -= record.resident();
  record.outdated = false;
  while (record.resident()) {
    const Use use = uses_[record.first_use];
    UsesOfSlot::Erase(uses_, pool_[use.slot].first_use, record.first_use);
    uses_.Remove(record.first_use);
    record.first_use = use.next_layer;
    Settle(use.slot);
  }
}

void Ledger::Evict(uint32_t index) {
  ++counters_.evictions;
  textures_[pages_[index].key.texture()]->ever_evicted.Add(pages_[index].key);
  Report(PageEvent::Kind::kEvicted, pages_[index]);
  Vacate(index);
  Tidy(index);
}

std::vector<uint32_t> Ledger::Evacuate(AtlasId atlas) {
  pool_.StartDraining(atlas);
  std::vector<uint32_t> pages;
  for (uint32_t place = 0; place < pool_.atlas(atlas).slots.size(); ++place) {
    const SlotId slot = MakeSlotId(atlas, place);
    if (pool_[slot].assigned && !pool_[slot].written) pool_.Recycle(slot);
    ForEachPageIn(slot, [&](uint32_t index) { pages.push_back(index); });
  }
  std::ranges::sort(pages);
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
  std::vector<uint32_t> claimed;
  for (const uint32_t index : pages) {
    if (pages_[index].claimed) {
      pages_[index].outdated = true;
      claimed.push_back(index);
    } else {
      Evict(index);
    }
  }
  return claimed;
}

void Ledger::Report(PageEvent::Kind kind, const PageRecord& about) const {
  if (observer_ == nullptr || !observer_->Follows(about.key)) return;
  PageEvent event{kind, about.key, about.newest};
  if (about.resident()) {
    event.slot = uses_[about.first_use].slot;
    event.generation = pool_[event.slot].generation;
  }
  observer_->OnPageEvent(event);
}

Outcome Ledger::Record(Outcome outcome, PageKey key, RequestNumber request, Upload::Layer first) {
  ++counters_.outcomes[Raw(outcome)];
  if (observer_ != nullptr && observer_->Follows(key))
    observer_->OnPageEvent(
        {PageEvent::Kind::kOutcome, key, request, outcome, first.slot, first.generation});
  return outcome;
}

}  // namespace tessera
