#include "server/gpu/uploader.h"

#include <algorithm>

#include "common/status.h"
#include "common/vulkan/recipes.h"

namespace tessera {

absl::StatusOr<std::unique_ptr<Uploader>> Uploader::Create(const Device& device,
                                                           AtlasStore& atlases,
                                                           std::function<void()> on_progress) {
  std::unique_ptr<Uploader> uploader(new Uploader(device, atlases));
  ASSIGN_OR_RETURN(uploader->leases_, MakeLeaseBuffer(device.api()));
  ASSIGN_OR_RETURN(uploader->commands_, CommandStream::Create(device));
  ASSIGN_OR_RETURN(VkCommandBuffer commands, uploader->commands_->Begin());
  uploader->RecordLeaseWrites(commands, true);
  ASSIGN_OR_RETURN(uploader->submitted_, uploader->commands_->Submit());
  RETURN_IF_ERROR(uploader->commands_->Wait(uploader->submitted_));
  uploader->waiter_ =
      std::thread(&Uploader::AwaitSubmissions, uploader.get(), std::move(on_progress));
  return uploader;
}

Uploader::~Uploader() {
  submitted_ = kStop;
  submitted_.notify_one();
  if (waiter_.joinable()) waiter_.join();
}

void Uploader::Copy(VkBuffer source, uint32_t offset, SlotId slot) {
  const AtlasStore::Atlas& atlas = atlases_[AtlasOf(slot)];
  if (!atlas.memory.fd.valid()) return;  // It has failed, and the core is about to hear.
  const AtlasPlan& plan = atlas.plan;
  const auto found = std::find_if(copies_.rbegin(), copies_.rend(), [&](const Copies& of) {
    return of.atlas == AtlasOf(slot) && of.source == source;
  });
  Copies& copies =
      found != copies_.rend()
          ? *found
          : copies_.emplace_back(
                Copies{.atlas = AtlasOf(slot), .source = source, .slot_bytes = plan.shape.bytes()});
  const uint32_t edge = plan.shape.edge;
  const uint32_t row = IndexOf(slot) % plan.rows;
  if (slot == copies.next_slot && offset == copies.next_offset && row != 0) {
    copies.regions.back().imageExtent.height += edge;
  } else {
    ++regions_;
    copies.regions.push_back(CopyToSlot(plan, IndexOf(slot), offset));
  }
  copies.next_slot = SlotId{Raw(slot) + 1};
  copies.next_offset = offset + copies.slot_bytes;
}

absl::StatusOr<uint64_t> Uploader::Submit() {
  if (copies_.empty() && lease_writes_.empty()) return submitted_.load();
  ASSIGN_OR_RETURN(VkCommandBuffer commands, commands_->Begin());
  if (!lease_writes_.empty()) RecordLeaseWrites(commands, false);
  if (!copies_.empty()) RecordCopies(commands);
  ASSIGN_OR_RETURN(submitted_, commands_->Submit());
  submitted_.notify_one();
  return submitted_.load();
}

void Uploader::RecordCopies(VkCommandBuffer commands) {
  std::vector<VkImageMemoryBarrier> acquires;
  std::vector<VkImageMemoryBarrier> releases;
  for (const Copies& copies : copies_) {
    AtlasStore::Atlas& atlas = atlases_[copies.atlas];
    VkImage image = atlas.image.object.get();
    if (std::ranges::count(acquires, image, &VkImageMemoryBarrier::image) > 0) continue;
    acquires.push_back(
        std::exchange(atlas.in_general_layout, true)
            ? AcquireAtlas(image, device_.queue_family(), VK_ACCESS_TRANSFER_WRITE_BIT)
            : InitializeImage(image));
    releases.push_back(ReleaseAtlas(image, device_.queue_family(), VK_ACCESS_TRANSFER_WRITE_BIT));
  }
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                       0, 0, nullptr, 0, nullptr, acquires.size(), acquires.data());
  for (const Copies& copies : copies_) {
    vkCmdCopyBufferToImage(commands, copies.source, atlases_[copies.atlas].image.object.get(),
                           VK_IMAGE_LAYOUT_GENERAL, copies.regions.size(), copies.regions.data());
  }
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                       VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, 0, 0, nullptr, 0, nullptr,
                       releases.size(), releases.data());
  copies_.clear();
}

void Uploader::RecordLeaseWrites(VkCommandBuffer commands, bool clear) {
  VkBuffer buffer = leases_.object.get();
  if (clear) vkCmdFillBuffer(commands, buffer, 0, VK_WHOLE_SIZE, 0);
  for (const auto& [index, stamp] : std::exchange(lease_writes_, {}))
    vkCmdFillBuffer(commands, buffer, index * sizeof stamp, sizeof stamp, stamp);
  const VkMemoryBarrier written{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_TRANSFER_WRITE_BIT,
                                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       0, 1, &written, 0, nullptr, 0, nullptr);
}

void Uploader::AwaitSubmissions(const std::function<void()>& on_progress) {
  for (uint64_t passed = 1;; ++passed) {
    submitted_.wait(passed);
    if (submitted_ == kStop) return;
    // A failure shows in Passed() too, where the owner meets it.
    commands_->Wait(passed + 1).IgnoreError();
    on_progress();
  }
}

}  // namespace tessera
