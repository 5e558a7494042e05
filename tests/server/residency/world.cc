#include "tests/server/residency/world.h"

#include <array>

#include "tests/support/status.h"

namespace tessera::test {

World::World(uint64_t budget)
    : core_({.budget = budget}, MakeEvictionPolicy(EvictionPolicyNames()[0]), *this) {}

uint32_t World::AddTexture(const std::vector<Format>& formats, uint32_t mips, bool shareable,
                           uint32_t size) {
  TextureDesc desc{.width = size, .height = size, .mips = mips};
  for (const Format format : formats) desc.layers.push_back({format});
  return core_.AddTexture(*TextureLayout::Create(desc), {.shareable = shareable});
}

ClientId World::AddClient(const std::vector<uint32_t>& textures) {
  const ClientId client = core_.AddClient();
  clients_[client] = {};
  for (const uint32_t texture : textures) EXPECT_OK(core_.Open(client, texture, texture));
  return client;
}

void World::RemoveClient(ClientId client) {
  for (const auto& [page, layers] : clients_[client].table) Unsee(layers);
  Unsee(clients_[client].seen_by_old_frames);
  clients_.erase(client);
  core_.RemoveClient(client);
}

Status World::SetBudget(uint64_t budget) {
  NoteLimit();
  return core_.SetBudget(budget);
}

void World::Invalidate(PageKey page) {
  ++versions_[page];
  core_.Invalidate(page.texture(), {page.mip(), page.x(), page.y(), page.x() + 1, page.y() + 1});
}

ContentHash World::HashOf(PageKey page, uint32_t layer, uint32_t version) const {
  const uint64_t mixed = (content_of(page) * 8 + layer) * 0x9e3779b97f4a7c15;
  return {mixed ^ mixed >> 32, version};
}

bool World::Schedule() {
  std::vector<Fill> fills;
  core_.Schedule(fills);
  for (const Fill& fill : fills) reads_.emplace_back(fill, versions_[fill.page]);
  read_count_ += fills.size();
  return !fills.empty();
}

bool World::Read(size_t which, bool succeeds) {
  if (reads_.empty()) return false;
  const auto [fill, version] = reads_[which % reads_.size()];
  reads_.erase(reads_.begin() + which % reads_.size());
  if (!succeeds) {
    core_.FillFailed(fill, DataLossError("damaged"));
    return true;
  }
  std::vector<ContentHash> hashes(core_.ledger().ShapesOf(fill.page).size());
  for (uint32_t layer = 0; layer < hashes.size(); ++layer)
    hashes[layer] = HashOf(fill.page, layer, version);
  std::array<SlotId, kMaxLayers> slots{};
  if (!core_.Stage(fill, hashes, slots)) return true;
  Copy& copy = copies_.emplace_back(fill);
  for (uint32_t layer = 0; layer < hashes.size(); ++layer) {
    if (slots[layer] == kNoSlot) continue;
    EXPECT_EQ(seers_[slots[layer]], 0) << "a slot is rewritten while a frame can see it";
    memory_[slots[layer]] = {};
    copy.writes.emplace_back(slots[layer], hashes[layer]);
  }
  return true;
}

bool World::Upload() {
  if (copies_.empty()) return false;
  for (const auto& [slot, hash] : copies_.front().writes) {
    EXPECT_TRUE(atlas_bytes_.contains(AtlasOf(slot))) << "an atlas was retired under a copy";
    memory_[slot] = hash;
  }
  core_.Uploaded(copies_.front().fill, true);
  copies_.pop_front();
  return true;
}

bool World::Deliver(ClientId client) {
  Client& state = clients_[client];
  const bool has_batch = core_.HasBatch(client);
  if (has_batch) {
    DeltaBatch batch;
    core_.TakeBatch(client, batch);
    EXPECT_EQ(batch.number, ++state.last_batch);
    const auto retire = [&](PageKey page) {
      const auto old = state.table.extract(page);
      if (old)
        state.seen_by_old_frames.insert(state.seen_by_old_frames.end(), old.mapped().begin(),
                                        old.mapped().end());
      EXPECT_TRUE(!old || batch.needs_acknowledgement);
      return !old.empty();
    };
    for (const PageKey page : batch.unmapped) EXPECT_TRUE(retire(page));
    auto layer = batch.layers.begin();
    for (size_t i = 0; i < batch.mapped.size(); ++i) {
      retire(batch.mapped[i]);
      for (uint32_t index = 0; index < batch.layer_counts[i]; ++index, ++layer) {
        EXPECT_EQ(memory_[layer->slot], HashOf(batch.mapped[i], index, layer->hash.high))
            << "a slot holds another page's texels";
        state.table[batch.mapped[i]].push_back(*layer);
        ++seers_[layer->slot];
      }
    }
  }
  while (std::optional<ExactAnswer> answer = core_.TakeExactAnswer(client))
    state.answers.push_back(*answer);
  return has_batch;
}

void World::Unsee(const std::vector<Placement>& layers) {
  for (const Placement& layer : layers) --seers_[layer.slot];
}

bool World::RetireFrames(ClientId client) {
  Client& state = clients_[client];
  if (state.seen_by_old_frames.empty()) return false;
  Unsee(std::exchange(state.seen_by_old_frames, {}));
  EXPECT_OK(core_.Acknowledge(client, state.last_batch));
  return true;
}

void World::NoteLimit() {
  const uint64_t budget = core_.atlases().budget();
  limit_ = allocated_ > budget ? std::max(limit_, budget) : budget;
}

bool World::Create(AtlasId atlas, const AtlasPlan& plan) {
  NoteLimit();
  if (allocated_ + Measure(plan) > device_bytes) return false;
  allocated_ += atlas_bytes_[atlas] = Measure(plan);
  EXPECT_LE(allocated_, limit_);
  return true;
}

void World::Retire(AtlasId atlas) {
  for (auto seen = seers_.lower_bound(MakeSlotId(atlas, 0));
       seen != seers_.end() && AtlasOf(seen->first) == atlas; ++seen) {
    EXPECT_EQ(seen->second, 0) << "an atlas is retired while a frame can see it";
  }
  retired_.push_back(atlas);
}

bool World::DestroyAtlases() {
  NoteLimit();
  for (const AtlasId atlas : retired_) {
    allocated_ -= atlas_bytes_.extract(atlas).mapped();
    std::erase_if(memory_, [atlas](const auto& slot) { return AtlasOf(slot.first) == atlas; });
    core_.AtlasDestroyed(atlas);
  }
  return !std::exchange(retired_, {}).empty();
}

void World::Settle() {
  for (int round = 0; round < 2000; ++round) {
    bool busy = Schedule();
    while (Read() || Upload()) busy = true;
    for (const auto& [client, state] : clients_)
      busy |= static_cast<int>(Deliver(client)) + static_cast<int>(RetireFrames(client)) > 0;
    if (!DestroyAtlases() && !busy) return;
  }
  throw std::runtime_error("the core never settles");
}

void World::RunFor(Time time) {
  for (const Time end = now_ + time; now_ < end; Advance(Time(16667))) Settle();
}

bool World::MapsNewest(ClientId client, PageKey page) const {
  return Maps(client, page) && clients_.at(client).table.at(page)[0].hash.high ==
                                   (versions_.contains(page) ? versions_.at(page) : 0);
}

size_t World::CountMapped(ClientId client, const std::vector<PageKey>& pages) const {
  return std::ranges::count_if(pages, [&](PageKey page) { return Maps(client, page); });
}

std::vector<PageKey> Pages(uint32_t texture, uint32_t first, uint32_t count, uint32_t mip) {
  const uint32_t columns = 64 >> mip;
  std::vector<PageKey> pages;
  for (uint32_t i = first; i < first + count; ++i)
    pages.emplace_back(texture, mip, i % columns, i / columns);
  return pages;
}

void Want(World& world, ClientId client, const std::vector<PageKey>& pages) {
  for (const PageKey page : pages)
    EXPECT_OK(world.core().Want(client, page, MakeRank(page.mip(), 4)));
}

void Drop(World& world, ClientId client, const std::vector<PageKey>& pages) {
  for (const PageKey page : pages) EXPECT_OK(world.core().Drop(client, page));
}

}  // namespace tessera::test
