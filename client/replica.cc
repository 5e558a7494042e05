#include "client/replica.h"

#include <algorithm>

#include "client/retired_frame.h"
#include "common/base/status.h"

namespace tessera {
namespace {

constexpr int kPrefetchDistance = 8;
constexpr uint32_t kSlotIndexBits = 22;
constexpr uint32_t AtlasOfSlot(uint32_t slot) { return slot >> kSlotIndexBits; }
constexpr uint32_t IndexOfSlot(uint32_t slot) { return slot & ((1U << kSlotIndexBits) - 1); }

bool IsWellFormed(const v1::DeltaBatch& batch) {
  int64_t layers = 0;
  for (const uint8_t count : batch.layer_counts()) {
    if (count == 0 || count > kMaxLayers) return false;
    layers += count;
  }
  return std::ssize(batch.layer_counts()) == batch.mapped_size() &&
         batch.requests_size() == batch.mapped_size() && batch.slots_size() == layers &&
         batch.generations_size() == layers && batch.hashes_size() == 2 * layers;
}

Page PageOf(Texture texture, PageKey key) { return {texture, key.mip(), key.x(), key.y()}; }

}  // namespace

Status Replica::StartSession(Connection& connection) {
  const v1::Greeting& greeting = connection.greeting();
  // The daemon that was taken for dead is not, and may have reused the slots.
  if (std::exchange(epoch_, greeting.epoch()) == greeting.epoch()) EndSession(false);
  if (api_ == nullptr) return OkStatus();
  auto lease = std::make_shared<ImportedLease>(ImportedLease{
      .tie = connection.side(), .index = greeting.lease_index(), .stamp = greeting.lease_stamp()});
  ExportedMemory memory{connection.TakeLeaseFd(), greeting.lease_memory().bytes(),
                        greeting.lease_memory().type_index()};
  if (!memory.fd.valid())
    return ResourceExhaustedError(
        "a file descriptor from the daemon did not arrive; this process may have too many open "
        "files");
  ASSIGN_OR_RETURN(lease->buffer, MakeLeaseBuffer(*api_, std::move(memory)));
  imports_.lease = std::move(lease);
  imports_changed_ = true;
  return OkStatus();
}

void Replica::EndSession(bool mappings_stay_good) {
  import_.reset();
  badge_.reset();
  orphaned_bindings_.merge(bindings_);
  bindings_.clear();
  for (const auto& [id, atlas] : std::exchange(atlases_, {}))
    orphaned_atlases_.push_back(atlas.index);
  retiring_atlases_.clear();
  unacknowledged_.clear();
  if (mappings_stay_good) return;
  DropIf([](const PageTable::Entry& /*any*/) { return true; });
  orphaned_bindings_.clear();
  imports_.lease.reset();
  imports_changed_ = true;
}

uint32_t Replica::ReserveBindings(uint32_t count) {
  for (uint32_t free = 0; free < count; ++next_binding_) {
    if (next_binding_ > PageKey::kMaxTexture) free = next_binding_ = 0;
    free = next_binding_ == 0 || bindings_.contains(next_binding_) ||
                   orphaned_bindings_.contains(next_binding_)
               ? 0
               : free + 1;
  }
  return next_binding_ - count;
}

void Replica::Unbind(uint32_t binding) {
  orphaned_bindings_.insert(bindings_.extract(binding));
  closed_bindings_.push_back(binding);
}

const Texture* Replica::TextureOf(uint32_t binding) const {
  const auto found = bindings_.find(binding);
  return found == bindings_.end() ? nullptr : &found->second;
}

Status Replica::Apply(const v1::DeltaBatch& batch, absl::FunctionRef<void(PageKey)> on_replaced) {
  if (!IsWellFormed(batch)) return InternalError("the daemon sent a malformed batch");

  std::vector<uint32_t> layers(batch.slots_size());
  const LocalAtlas* atlas = nullptr;
  for (int i = 0; i < batch.slots_size() && api_ != nullptr; ++i) {
    if (i == 0 || AtlasOfSlot(batch.slots(i)) != AtlasOfSlot(batch.slots(i - 1))) {
      atlas = &atlases_.at(AtlasOfSlot(batch.slots(i)));
      written_atlases_.set(atlas->index);
    }
    const uint32_t index = IndexOfSlot(batch.slots(i));
    layers[i] = atlas->index << 22 | index % atlas->rows << 11 | index / atlas->rows;
  }

  const auto prefetch_after = [this](const auto& pages, int i) {
    const PageKey page(pages[std::min(i + kPrefetchDistance, pages.size() - 1)]);
    if (const Texture* texture = TextureOf(page.texture()))
      table_.Prefetch(page.In(texture->index));
  };
  for (int i = 0; i < batch.unmapped_size(); ++i) {
    prefetch_after(batch.unmapped(), i);
    const PageKey page(batch.unmapped(i));
    if (const Texture* texture = TextureOf(page.texture()))
      table_.Erase(page.In(texture->index), page.texture());
  }
  PageTable::Entry entry{.arrival_ms = NowMs(), .version = version_ + 1};
  auto next_layer = layers.begin();
  for (int i = 0; i < batch.mapped_size(); next_layer += batch.layer_counts()[i++]) {
    prefetch_after(batch.mapped(), i);
    const PageKey page(batch.mapped(i));
    const Texture* texture = TextureOf(page.texture());
    if (texture == nullptr) continue;
    entry.page = page.In(texture->index);
    entry.binding = page.texture();
    entry.layer_count = static_cast<uint8_t>(batch.layer_counts()[i]);
    entry.layers = {};
    std::copy_n(next_layer, entry.layer_count, entry.layers.begin());
    const uint32_t replaced = table_.Set(entry);
    if (replaced != entry.binding && replaced != 0 && bindings_.contains(replaced))
      on_replaced(page.In(replaced));
  }
  if (batch.needs_acknowledgement()) unacknowledged_.emplace_back(version_ + 1, batch.number());
  Publish();
  if (options_.on_batch) Report(batch);
  return OkStatus();
}

void Replica::Report(const v1::DeltaBatch& batch) const {
  std::vector<SlotInfo> slots(batch.slots_size());
  for (int i = 0; i < batch.slots_size(); ++i) {
    slots[i] = {AtlasOfSlot(batch.slots(i)),
                IndexOfSlot(batch.slots(i)),
                batch.generations(i),
                {batch.hashes(2 * i), batch.hashes(2 * i + 1)}};
  }
  std::vector<Delta> deltas;
  deltas.reserve(batch.unmapped_size() + batch.mapped_size());
  for (const uint64_t bits : batch.unmapped()) {
    const Texture* texture = TextureOf(PageKey(bits).texture());
    // A page that a newer binding has mapped meanwhile is not unmapped at all.
    if (texture != nullptr && !table_.Contains(PageKey(bits).In(texture->index)))
      deltas.push_back({PageOf(*texture, PageKey(bits))});
  }
  std::span<const SlotInfo> rest = slots;
  for (int i = 0; i < batch.mapped_size(); rest = rest.subspan(batch.layer_counts()[i++])) {
    const PageKey page(batch.mapped(i));
    if (const Texture* texture = TextureOf(page.texture()))
      deltas.push_back(
          {PageOf(*texture, page), batch.requests(i), rest.first(batch.layer_counts()[i])});
  }
  options_.on_batch({epoch_, batch.number(), deltas});
}

std::optional<uint32_t> Replica::MissingAtlas(const v1::DeltaBatch& batch) const {
  for (int i = 0; i < batch.slots_size() && api_ != nullptr; ++i) {
    const uint32_t id = AtlasOfSlot(batch.slots(i));
    if ((i == 0 || id != AtlasOfSlot(batch.slots(i - 1))) && !atlases_.contains(id)) return id;
  }
  return std::nullopt;
}

Status Replica::StartImport(const v1::DeltaBatch& batch, Connection& connection,
                            std::function<void()> on_done) {
  const uint32_t id = *MissingAtlas(batch);
  v1::SideMessage request;
  if (!badge_) {
    request.set_request_badge(true);
    ASSIGN_OR_RETURN(SideChannel::Packet badge, connection.Ask(request));
    badge_ = std::make_shared<UniqueFd>(std::move(badge.fd));
  }
  request.set_request_atlas(id);
  ASSIGN_OR_RETURN(SideChannel::Packet grant, connection.Ask(request));
  const v1::Atlas& atlas = grant.message.atlas();
  const AtlasPlan plan{
      {static_cast<Format>(atlas.format()), atlas.edge()}, atlas.columns(), atlas.rows()};

  const auto index = static_cast<uint32_t>(
      std::ranges::find_if(imports_.atlases, std::logical_not()) - imports_.atlases.begin());
  if (index == TESSERA_MAX_ATLASES)
    return ResourceExhaustedError("too many atlases of earlier daemons are still in use");
  auto tie = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<void>>>(
      connection.side(), badge_);
  ExportedMemory memory{std::move(grant.fd), atlas.memory().bytes(), atlas.memory().type_index()};
  auto import = [this, index, plan, tie, exported = std::move(memory),
                 done = std::move(on_done)]() mutable {
    auto imported = ImportedAtlas::Import(*api_, options_.vulkan.atlas_registry, index, plan,
                                          std::move(exported), std::move(tie));
    done();
    return imported;
  };
  import_ = {id, {index, plan.rows, tie}, std::async(std::launch::async, std::move(import))};
  return OkStatus();
}

Status Replica::FinishImport() {
  Import finished = *std::exchange(import_, std::nullopt);
  imports_.atlases.resize(std::max<size_t>(imports_.atlases.size(), finished.atlas.index + 1));
  ASSIGN_OR_RETURN(imports_.atlases[finished.atlas.index], finished.result.get());
  atlases_[finished.id] = finished.atlas;
  written_atlases_.set(finished.atlas.index);
  imports_changed_ = true;
  return OkStatus();
}

void Replica::RetireAtlas(uint32_t id) {
  const auto retired = atlases_.extract(id);
  retiring_atlases_.emplace_back(id, retired ? retired.mapped().import : std::weak_ptr<void>());
  if (retired) orphaned_atlases_.push_back(retired.mapped().index);
}

void Replica::DropIf(absl::FunctionRef<bool(const PageTable::Entry&)> unwanted) {
  table_.EraseIf([&](const PageTable::Entry& entry) {
    if (!unwanted(entry)) return false;
    NoteDropped(entry);
    return true;
  });
}

void Replica::NoteDropped(const PageTable::Entry& entry) {
  if (!options_.on_batch) return;
  const Texture* open = TextureOf(entry.binding);
  dropped_.push_back(
      {PageOf(open != nullptr ? *open : orphaned_bindings_[entry.binding], entry.page)});
}

void Replica::DropIfOrphaned(PageKey page) {
  if (orphaned_bindings_.empty()) return;
  const std::optional<PageTable::Entry> entry = table_.Find(page);
  if (!entry || bindings_.contains(entry->binding)) return;
  NoteDropped(*entry);
  table_.Erase(page, entry->binding);
}

void Replica::DropOrphansUnless(absl::FunctionRef<bool(PageKey)> kept) {
  DropIf([&](const PageTable::Entry& entry) {
    return !bindings_.contains(entry.binding) && !kept(entry.page);
  });
}

bool Replica::DropOrphanedAtlas() {
  if (orphaned_atlases_.empty()) return false;
  // Small atlases hold the tails, which are the last picture that a texture has.
  const uint32_t least = std::ranges::min(orphaned_atlases_, {}, [this](uint32_t index) {
    return table_.uses(index) * 1.0 / imports_.atlases[index]->plan().shape.bytes();
  });
  DropIf([least](const PageTable::Entry& entry) {
    return std::ranges::count(std::span(entry.layers).first(entry.layer_count), least,
                              PageTable::AtlasOfLayer) > 0;
  });
  return true;
}

void Replica::Publish() {
  if (!closed_bindings_.empty() || !dropped_textures_.empty()) {
    std::ranges::sort(closed_bindings_);
    std::ranges::sort(dropped_textures_);
    DropIf([this](const PageTable::Entry& entry) {
      return std::ranges::binary_search(closed_bindings_, entry.binding) ||
             std::ranges::binary_search(dropped_textures_, entry.page.texture());
    });
    for (const uint32_t binding : std::exchange(closed_bindings_, {}))
      orphaned_bindings_.erase(binding);
    dropped_textures_.clear();
  }
  std::erase_if(orphaned_atlases_, [this](uint32_t index) {
    if (table_.uses(index) > 0) return false;
    imports_.atlases[index].reset();
    return imports_changed_ = true;
  });
  const bool owes_version = !unacknowledged_.empty() && unacknowledged_.back().first > version_;
  if (!imports_changed_ && !owes_version && table_.changes().writes().empty() &&
      !table_.changes().reset())
    return;
  ++version_;
  exchange_.Publish(
      table_.changes(), table_.capacity(), std::exchange(written_atlases_, {}),
      std::exchange(imports_changed_, false) ? std::make_shared<Imports>(imports_) : nullptr);
  if (!dropped_.empty()) options_.on_batch({epoch_, 0, std::exchange(dropped_, {})});
}

void Replica::Acknowledge(Connection& connection) {
  if (!unacknowledged_.empty()) {
    const uint64_t visible = exchange_.oldest_visible_version();
    uint64_t batch = 0;
    for (; !unacknowledged_.empty() && unacknowledged_.front().first <= visible;
         unacknowledged_.pop_front())
      batch = unacknowledged_.front().second;
    if (batch != 0) connection.Add().set_acknowledge_batch(batch);
  }
  std::erase_if(retiring_atlases_, [&](const auto& atlas) {
    if (!atlas.second.expired()) return false;
    connection.Add().set_release_atlas(atlas.first);
    return true;
  });
}

}  // namespace tessera
