#include "tests/client/model.h"

#include "tests/support/status.h"

namespace tessera::test {
namespace {

TextureLayout LayoutOfSize(uint32_t size) {
  return *TextureLayout::Create({.width = size, .height = size, .layers = {{Format::kBc7}}});
}

}  // namespace

ModelClient& Model::AddClient(uint32_t max_pages_in_view) {
  return *clients_.emplace_back(std::make_unique<ModelClient>(*this, max_pages_in_view));
}

int Model::AddFile(uint32_t size) {
  files_.push_back({LayoutOfSize(size)});
  return static_cast<int>(files_.size()) - 1;
}

void Model::Rebake(int file, uint32_t size) {
  files_[file] = {LayoutOfSize(size), files_[file].version + 1};
  for (const auto& client : clients_) client->OnRebake(file);
}

void Model::Restart() {
  ++epoch_;
  core_ = std::make_unique<Core>(CoreOptions{.budget = budget_},
                                 MakeEvictionPolicy(EvictionPolicyNames()[0]));
  core_->SetTime(now_);
  textures_.clear();
  fills_.clear();
  for (const auto& client : clients_) client->LoseSession(true);
}

TextureId Model::TextureFor(int file, uint32_t version, const TextureLayout& layout) {
  for (const auto& [id, source] : textures_) {
    if (source == std::pair(file, version)) return id;
  }
  EXPECT_OK(AddShapesOf(layout, UnpaddedBytes, *core_));
  const TextureId id = core_->AddTexture(layout, {});
  textures_[id] = {file, version};
  return id;
}

Content Model::Read(AtlasKey atlas, uint32_t row, uint32_t column) const {
  const auto found = memory_.find({atlas, column * plans_.at(atlas).rows + row});
  return found == memory_.end() ? Content() : found->second;
}

// A fill takes one step, from the order to the commit.
bool Model::StepDaemon() {
  const std::vector<Fill> due = std::exchange(fills_, {});
  for (const Fill& fill : due) {
    const auto [file, version] = textures_.at(fill.page.texture());
    const ContentHash hash{NumberHash()(fill.page), 1};
    std::array<SlotId, kMaxLayers> slots{};
    if (core_->Stage(fill, {&hash, 1}, slots) != Outcome::kUploadQueued) continue;
    if (slots[0] != kNoSlot)
      memory_[{{epoch_, Raw(AtlasOf(slots[0]))}, ReceivedBatch::IndexOfSlot(Raw(slots[0]))}] = {
          file, version, fill.page.In(0)};
    core_->Uploaded(fill, true);
  }
  Actions actions;
  core_->Schedule(actions);
  for (const AtlasOrders::Creation& order : actions.atlases.create) {
    plans_[{epoch_, Raw(order.atlas)}] = order.plan;
    core_->AtlasCreated(order.atlas);
  }
  for (const AtlasId atlas : actions.atlases.retire) {
    for (const auto& client : clients_) client->OnAtlasRetired(Raw(atlas));
    core_->AtlasDestroyed(atlas);
  }
  fills_ = actions.fills;
  return !due.empty() || !fills_.empty() || !actions.atlases.create.empty() ||
         !actions.atlases.retire.empty();
}

void Model::Settle(int frames) {
  for (int frame = 0; frame < frames; ++frame) {
    core_->SetTime(now_ += Time(16667));
    bool busy = true;
    for (int round = 0; busy; ++round) {
      ASSERT_LT(round, 2000) << "the model never settles";
      busy = false;
      for (const auto& client : clients_) {
        client->EndRound();
        while (client->PassFile() || client->ReceiveMessage() || client->SendCommand()) busy = true;
      }
      busy |= StepDaemon();
      for (const auto& client : clients_) busy |= client->CollectMessage();
    }
  }
}

}  // namespace tessera::test
