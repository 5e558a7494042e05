#include "tools/load/bench/copy_arms.h"

#include <vector>

#include "common/base/status.h"
#include "common/vulkan/recipes.h"
#include "tools/load/bench/series.h"

namespace tessera::bench {
namespace {

constexpr uint32_t kBatchBytes = 36 << 20;

}  // namespace

Result<std::unique_ptr<CopyArms>> CopyArms::Create(const Instance& instance,
                                                   const PhysicalDevice& physical,
                                                   const SyntheticTexture& texture) {
  std::unique_ptr<CopyArms> arms(new CopyArms);
  ASSIGN_OR_RETURN(arms->device_,
                   Device::Create(instance, physical, {.queue = Device::QueueKind::kTransfer}));
  const DeviceApi& api = arms->device_->api();
  const SlotShape shape = texture.layout().ShapeOf(0, 0);
  const uint32_t most = kMaxAtlasEdge / shape.edge;
  arms->plan_ = {shape, 2 * std::clamp(kBatchBytes / shape.bytes() / most, 1U, most / 2), most};
  arms->batch_ = arms->plan_.slots() / 2;
  const uint64_t bytes = uint64_t{arms->plan_.slots()} * shape.bytes();
  ASSIGN_OR_RETURN(arms->staging_, Buffer::Create(api, bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT,
                                                  Buffer::Place::kReadback));
  ASSIGN_OR_RETURN(arms->target_, Buffer::Create(api, bytes, VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                                 Buffer::Place::kDevice));
  ASSIGN_OR_RETURN(arms->atlas_, MakeAtlas(api, arms->plan_));
  for (uint32_t slot = 0; slot < arms->plan_.slots(); ++slot) {
    texture.FillPage(texture.layout().PageAt(slot % texture.layout().page_count()), 0,
                     arms->staging_.mapped().subspan(size_t{slot} * shape.bytes(), shape.bytes()));
  }

  ASSIGN_OR_RETURN(arms->commands_, CommandStream::Create(*arms->device_));
  ASSIGN_OR_RETURN(VkCommandBuffer commands, arms->commands_->Begin());
  const VkImageMemoryBarrier to_general = InitializeImage(arms->atlas_.object.get());
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                       0, 0, nullptr, 0, nullptr, 1, &to_general);
  ASSIGN_OR_RETURN(const uint64_t done, arms->commands_->Submit());
  RETURN_IF_ERROR(arms->commands_->Wait(done));
  return arms;
}

Result<double> CopyArms::Time(uint32_t pages,
                              const std::function<void(VkCommandBuffer, uint32_t half)>& record) {
  const uint32_t batches = (pages + batch_ - 1) / batch_;
  const Clock::time_point start = Clock::now();
  uint64_t done = 0;
  for (uint32_t batch = 0; batch < batches; ++batch) {
    ASSIGN_OR_RETURN(VkCommandBuffer commands, commands_->Begin());
    record(commands, batch % 2);
    if (done > 0) RETURN_IF_ERROR(commands_->Wait(done - 1));
    ASSIGN_OR_RETURN(done, commands_->Submit());
  }
  RETURN_IF_ERROR(commands_->Wait(done));
  return batches * batch_ / Seconds(Clock::now() - start);
}

Result<double> CopyArms::Link(uint32_t pages) {
  return Time(pages, [this](VkCommandBuffer commands, uint32_t half) {
    const VkDeviceSize bytes = staging_.size() / 2;
    const VkBufferCopy whole{half * bytes, half * bytes, bytes};
    vkCmdCopyBuffer(commands, staging_.get(), target_.get(), 1, &whole);
  });
}

Result<double> CopyArms::InRuns(uint32_t pages, uint32_t run) {
  std::vector<VkBufferImageCopy> regions;
  for (uint32_t slot = 0; slot < plan_.slots(); slot += run) {
    regions.push_back(CopyToSlot(plan_, slot, VkDeviceSize{slot} * plan_.shape.bytes()));
    regions.back().imageExtent.height *= run;
  }
  return Time(pages, [&](VkCommandBuffer commands, uint32_t half) {
    vkCmdCopyBufferToImage(commands, staging_.get(), atlas_.object.get(), VK_IMAGE_LAYOUT_GENERAL,
                           batch_ / run, &regions[half * batch_ / run]);
  });
}

}  // namespace tessera::bench
