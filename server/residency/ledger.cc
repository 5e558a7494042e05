#include "server/residency/ledger.h"

#include <algorithm>
#include <bit>

namespace tessera {

TextureId Ledger::AddTexture(TextureLayout layout, bool shareable) {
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

void Ledger::RemoveTexture(TextureId texture) {
  for (const PageId id : textures_[texture]->pages.Records()) {
    Vacate(id);
    pages_.Remove(id);
  }
  textures_.Remove(texture);
}

PageId Ledger::FindOrAdd(PoolPage key) {
  return textures_[key.texture()]->pages.FindOrAdd(key, [&] { return pages_.Add({.key = key}); });
}

PageId Ledger::FindRequested(PoolPage key, RequestNumber request, PageId likely) const {
  if (likely != kNo<PageId> && pages_[likely].newest == request && pages_[likely].key == key)
    return likely;
  const PageId id = IsValid(key) ? Find(key) : kNo<PageId>;
  return id != kNo<PageId> && pages_[id].newest == request ? id : kNo<PageId>;
}

void Ledger::Tidy(PageId id) {
  const PageRecord& record = pages_[id];
  if (record.resident() || record.claimed || record.wanters.first() != kNo<WantId> ||
      record.filling())
    return;
  textures_[record.key.texture()]->pages.Erase(record.key);
  pages_.Remove(id);
}

RequestNumber Ledger::Request(PageId id) {
  pages_[id].fill = FillState::kReading;
  pages_[id].overtaken = false;
  return pages_[id].newest = RequestNumber{++last_request_};
}

void Ledger::Invalidate(PageId id, bool may_finish) {
  PageRecord& record = pages_[id];
  record.failures = 0;
  record.outdated = record.resident();
  record.overtaken = may_finish && record.filling() && record.restless && record.claimed;
  if (record.overtaken) return;
  if (record.filling()) record.restless = true;
  record.newest = RequestNumber{++last_request_};
  record.fill = FillState::kIdle;
  if (!record.claimed) Vacate(id);
}

void Ledger::BackOff(PageId id) {
  pages_[id].fill = FillState::kBackingOff;
  pages_[id].failures += pages_[id].failures < UINT8_MAX;
}

void Ledger::EndBackOff(PageId id) {
  if (pages_[id].fill == FillState::kBackingOff) pages_[id].fill = FillState::kIdle;
}

Outcome Ledger::CheckRequest(PoolPage key, RequestNumber request, PageId& id) const {
  id = FindRequested(key, request, id);
  if (id == kNo<PageId> && !IsValid(key)) return Outcome::kInvalidPage;
  return id != kNo<PageId> && pages_[id].fill == FillState::kReading ? Outcome::kUploadQueued
                                                                     : Outcome::kStaleRequest;
}

Outcome Ledger::QueueUpload(PoolPage key, RequestNumber request,
                            std::span<const ContentHash> hashes, std::span<SlotId> copy_to,
                            PageId likely_record) {
  PageId id = likely_record;
  if (const Outcome outcome = CheckRequest(key, request, id); outcome != Outcome::kUploadQueued)
    return Record(outcome, key, request);
  const std::span<const ShapeId> shapes = ShapesOf(key);
  const bool shareable = texture(key.texture()).shareable;
  const size_t count = shapes.size();

  // Slots that are to be shared are held first, so that no other layer evicts them.
  std::array<SlotId, kMaxLayers> slots;
  for (size_t i = 0; i < count; ++i) {
    slots[i] = shareable ? pool_.FindContent(shapes[i], hashes[i]) : kNoSlot;
    if (slots[i] != kNoSlot) pool_.Hold(slots[i]);
  }
  for (size_t i = 0; i < count; ++i) {
    uint32_t needed = 0;
    for (size_t j = 0; j <= i; ++j) needed += slots[j] == kNoSlot && shapes[j] == shapes[i];
    if (pool_.Available(shapes[i]) >= needed) continue;
    // Hits have taken the cached slots that this fill had counted on.
    for (const SlotId slot : std::span(slots).first(count)) {
      if (slot != kNoSlot) pool_.Release(slot);
    }
    pages_[id].fill = FillState::kIdle;
    return Record(Outcome::kInvalidPhysicalPage, key, request);
  }

  for (size_t i = 0; i < count; ++i) {
    copy_to[i] = kNoSlot;
    for (size_t j = 0; j < i && shareable && slots[i] == kNoSlot; ++j) {
      if (shapes[j] == shapes[i] && hashes[j] == hashes[i]) pool_.Hold(slots[i] = slots[j]);
    }
    if (slots[i] == kNoSlot) copy_to[i] = slots[i] = TakeSlot(shapes[i], key, i);
  }
  return Queue(id, std::span(slots).first(count), hashes);
}

SlotId Ledger::TakeSlot(ShapeId shape, PoolPage key, uint32_t layer) {
  const SlotId id = pool_.Take(shape, key, layer);
  // The next victims are most likely the next slots. Each step needs what the one before fetched.
  if (IndexOf(id) + 3 < pool_.atlas(AtlasOf(id)).slots.size()) {
    uses_.Warm(pool_[SlotId{Raw(id) + 3}].first_use);
    pages_.Warm(FirstPageIn(SlotId{Raw(id) + 2}));
    if (const PageId next = FirstPageIn(SlotId{Raw(id) + 1}); next != kNo<PageId>)
      texture(pages_[next].key.texture()).pages.WarmPlace(pages_[next].key);
  }
  while (pool_[id].first_use != kNo<UseId>) Evict(FirstPageIn(id));
  pool_.Recycle(id);
  return id;
}

// Each slot comes with a hold, which the upload keeps.
Outcome Ledger::Queue(PageId id, std::span<const SlotId> slots,
                      std::span<const ContentHash> hashes) {
  PageRecord& record = pages_[id];
  record.fill = FillState::kUploading;
  Upload& upload = uploads_.emplace_back(record.key, record.newest, id);
  for (const SlotId slot : slots) {
    const uint32_t bytes = pool_.shape(pool_.ShapeOf(slot)).slot_bytes;
    if (pool_[slot].assigned) {
      counters_.merged_bytes += bytes;
    } else {
      pool_.Assign(slot, hashes[upload.layers.size()], texture(record.key.texture()).shareable);
      upload.copied_layers |= 1U << upload.layers.size();
      counters_.uploaded_bytes += bytes;
    }
    upload.layers.push_back({slot, pool_[slot].generation});
  }
  counters_.uploads += upload.copied_layers != 0;
  counters_.reuploads += upload.copied_layers != 0 && !record.resident() &&
                         texture(record.key.texture()).ever_evicted.Contains(record.key);
  return Record(Outcome::kUploadQueued, record.key, record.newest, upload.layers[0]);
}

Outcome Ledger::FailFill(PoolPage key, RequestNumber request) {
  PageId id = kNo<PageId>;
  const Outcome outcome = CheckRequest(key, request, id);
  if (outcome != Outcome::kUploadQueued) return Record(outcome, key, request);
  BackOff(id);
  return Record(Outcome::kUploadFailed, key, request);
}

Outcome Ledger::Complete(PoolPage key, RequestNumber request, bool succeeded,
                         absl::FunctionRef<void(PageId)> before_commit) {
  const auto is_it = [&](const Upload& any) { return any.request == request && any.page == key; };
  if (uploads_.empty() || !is_it(uploads_.front())) {
    const auto found = std::ranges::find_if(uploads_, is_it);
    if (found == uploads_.end())
      return Record(IsValid(key) ? Outcome::kMissingUpload : Outcome::kInvalidPage, key, request);
    std::rotate(uploads_.begin(), found, std::next(found));
  }
  const Upload& upload = uploads_.front();

  const PageId id = pages_[upload.record].newest == request ? upload.record : kNo<PageId>;
  const Outcome outcome = Judge(upload, id, succeeded);
  if (id != kNo<PageId>) pages_[id].fill = FillState::kIdle;
  if (id != kNo<PageId> && outcome == Outcome::kUploadFailed) BackOff(id);
  if (outcome == Outcome::kCommitted) {
    before_commit(id);
    Commit(id, upload);
  }
  for (const Upload::Layer& layer : upload.layers) pool_.Release(layer.slot);
  Record(outcome, key, request, upload.layers[0]);
  uploads_.pop_front();
  return outcome;
}

// Also notes in the slots what the upload did to them, which holds whether or not it commits.
Outcome Ledger::Judge(const Upload& upload, PageId id, bool succeeded) {
  bool reused = false;
  bool written = true;
  for (size_t i = 0; i < upload.layers.size(); ++i) {
    const Upload::Layer& layer = upload.layers[i];
    const Slot& slot = pool_[layer.slot];
    if (slot.generation != layer.generation || !pool_.IsLive(layer.slot)) {
      reused = true;
    } else if ((upload.copied_layers >> i & 1) == 0) {
      written = written && slot.written;
    } else if (succeeded) {
      pool_.SetWritten(layer.slot);
    } else {
      pool_.Recycle(layer.slot);
    }
  }
  if (!succeeded) return Outcome::kUploadFailed;
  if (reused) return Outcome::kReusedPhysicalPage;
  if (!IsValid(upload.page)) return Outcome::kInvalidPage;
  if (id == kNo<PageId>) return Outcome::kStaleRequest;
  return written ? Outcome::kCommitted : Outcome::kMissingUpload;
}

void Ledger::Commit(PageId id, const Upload& upload) {
  PageRecord& record = pages_[id];
  if (record.claimed) CountClaim(record, -1);
  Vacate(id);
  for (size_t layer = upload.layers.size(); layer-- > 0;) {
    const SlotId slot = upload.layers[layer].slot;
    record.first_use = uses_.Add({.slot = slot, .page = id, .next_layer = record.first_use});
    UseId first = pool_[slot].first_use;
    UsesOfSlot::Append(uses_, first, record.first_use);
    pool_.SetFirstUse(slot, first);
  }
  record.committed = record.newest;
  record.committed_ms = now_ / std::chrono::milliseconds(1);
  record.failures = 0;
  record.outdated = record.restless = record.overtaken;
  record.overtaken = false;
  ++resident_pages_;
  ++textures_[record.key.texture()]->resident_pages;
  if (record.claimed) {
    CountClaim(record, +1);
  } else if (record.outdated) {
    Vacate(id);
  }
}

void Ledger::Claim(PageId id) {
  pages_[id].claimed = true;
  CountClaim(pages_[id], +1);
}

void Ledger::Unclaim(PageId id, bool displaced) {
  PageRecord& record = pages_[id];
  if (displaced && record.resident()) {
    ++counters_.displacements;
    Report(PageEvent::Kind::kDisplaced, record);
  }
  record.claimed = false;
  CountClaim(record, -1);
  if (record.outdated) Vacate(id);
}

void Ledger::CountClaim(const PageRecord& of, int change) {
  if (!of.resident()) {
    for (const ShapeId shape : ShapesOf(of.key)) claimed_[Raw(shape)] += change;
  }
  ForEachSlot(of, [&](SlotId slot) {
    if (pool_.ChangeClaims(slot, change)) claimed_[Raw(pool_.ShapeOf(slot))] += change;
  });
}

void Ledger::Vacate(PageId id) {
  PageRecord& record = pages_[id];
  resident_pages_ -= record.resident();
  textures_[record.key.texture()]->resident_pages -= record.resident();
  record.outdated = false;
  while (record.resident()) {
    const Use use = uses_[record.first_use];
    UseId first = pool_[use.slot].first_use;
    UsesOfSlot::Erase(uses_, first, record.first_use);
    pool_.SetFirstUse(use.slot, first);
    uses_.Remove(std::exchange(record.first_use, use.next_layer));
  }
}

void Ledger::Evict(PageId id) {
  ++counters_.evictions;
  textures_[pages_[id].key.texture()]->ever_evicted.Add(pages_[id].key);
  Report(PageEvent::Kind::kEvicted, pages_[id]);
  Vacate(id);
  Tidy(id);
}

std::vector<PageId> Ledger::Evacuate(AtlasId atlas) {
  pool_.StartDraining(atlas);
  std::vector<PageId> pages;
  for (uint32_t place = 0; place < pool_.atlas(atlas).slots.size(); ++place) {
    const SlotId slot = MakeSlotId(atlas, place);
    if (pool_[slot].assigned && !pool_[slot].written) pool_.Recycle(slot);
    ForEachPageIn(slot, [&](PageId id) { pages.push_back(id); });
  }
  std::ranges::sort(pages);
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
  std::vector<PageId> claimed;
  for (const PageId id : pages) {
    if (pages_[id].claimed) {
      pages_[id].outdated = true;
      claimed.push_back(id);
    } else {
      Evict(id);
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

Outcome Ledger::Record(Outcome outcome, PoolPage key, RequestNumber request, Upload::Layer first) {
  ++counters_.outcomes[Raw(outcome)];
  if (observer_ != nullptr && observer_->Follows(key))
    observer_->OnPageEvent(
        {PageEvent::Kind::kOutcome, key, request, outcome, first.slot, first.generation});
  return outcome;
}

}  // namespace tessera
