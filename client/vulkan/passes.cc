#include "client/vulkan/passes.h"

#include <algorithm>
#include <vector>

#include "common/base/status.h"
#include "common/vulkan/descriptor_set.h"
#include "common/vulkan/recipes.h"

namespace tessera {
namespace {

// clang-format off
constexpr uint32_t kApplyWrites[] =
#include "apply_writes.comp.spv.inc"
;
constexpr uint32_t kCompactMarks[] =
#include "compact_marks.comp.spv.inc"
;
// clang-format on

constexpr uint32_t kMaxWorkgroups = 65535;

constexpr VkPipelineStageFlags kAnyStage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
constexpr VkPipelineStageFlags kNoStage = VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT;
constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;

}  // namespace

Result<std::unique_ptr<Passes>> Passes::Create(const DeviceApi& api, const VulkanOptions& options) {
  std::unique_ptr<Passes> passes(new Passes(api, options));
  RETURN_IF_ERROR(passes->CreateLayouts());
  RETURN_IF_ERROR(passes->CreateBlanks());
  ASSIGN_OR_RETURN(passes->apply_writes_,
                   MakeComputePipeline(api, passes->pipeline_layout_.get(), kApplyWrites));
  ASSIGN_OR_RETURN(passes->compact_marks_,
                   MakeComputePipeline(api, passes->pipeline_layout_.get(), kCompactMarks));
  return passes;
}

Status Passes::CreateLayouts() {
  const VkSamplerCreateInfo sampler{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                    .magFilter = VK_FILTER_LINEAR,
                                    .minFilter = VK_FILTER_LINEAR,
                                    .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                    .addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                    .addressModeW = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                    .unnormalizedCoordinates = VK_TRUE};
  ASSIGN_OR_RETURN(sampler_,
                   api_.Make(api_.CreateSampler, api_.DestroySampler, sampler, "a sampler"));
  constexpr VkDescriptorType kBuffer = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  bindings_ = {{
      {TESSERA_BINDING_RECORDS, kBuffer, 1, VK_SHADER_STAGE_ALL},
      {TESSERA_BINDING_TABLE, kBuffer, 1, VK_SHADER_STAGE_ALL},
      {TESSERA_BINDING_MARKS, kBuffer, 1, VK_SHADER_STAGE_ALL},
      {TESSERA_BINDING_LEASES, kBuffer, 1, VK_SHADER_STAGE_ALL},
      {TESSERA_BINDING_SAMPLER, VK_DESCRIPTOR_TYPE_SAMPLER, 1, VK_SHADER_STAGE_ALL,
       &sampler_.get()},
      {TESSERA_BINDING_ATLASES, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, TESSERA_MAX_ATLASES,
       VK_SHADER_STAGE_ALL},
      {TESSERA_BINDING_WRITES, kBuffer, 1, VK_SHADER_STAGE_COMPUTE_BIT},
      {TESSERA_BINDING_READBACK, kBuffer, 1, VK_SHADER_STAGE_COMPUTE_BIT},
  }};
  ASSIGN_OR_RETURN(set_layout_, MakeSetLayout(api_, bindings_));
  const VkPushConstantRange count{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
  ASSIGN_OR_RETURN(pipeline_layout_, MakePipelineLayout(api_, {&set_layout_.get(), 1}, count));
  return OkStatus();
}

Status Passes::CreateBlanks() {
  ASSIGN_OR_RETURN(blank_image_, MakeAtlas(api_, {{Format::kRgba8, 1}, 1, 1}));
  ASSIGN_OR_RETURN(blank_view_,
                   MakeView(api_, blank_image_.object.get(), VK_FORMAT_R8G8B8A8_UNORM));
  ASSIGN_OR_RETURN(blank_lease_, Buffer::Create(api_, sizeof(Cell),
                                                VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                                    VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                                Buffer::Place::kDevice, options_.allocator));
  return OkStatus();
}

void Passes::Barrier(VkCommandBuffer commands, VkPipelineStageFlags after,
                     VkPipelineStageFlags before,
                     std::span<const VkImageMemoryBarrier> images) const {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                               VK_ACCESS_MEMORY_WRITE_BIT,
                               VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  api_.CmdPipelineBarrier(commands, after, before, 0, 1, &memory, 0, nullptr, images.size(),
                          images.data());
}

void Passes::Dispatch(VkCommandBuffer commands, VkPipeline pipeline, VkDescriptorSet set,
                      uint32_t count) const {
  api_.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  api_.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_layout_.get(), 0, 1,
                             &set, 0, nullptr);
  api_.CmdPushConstants(commands, pipeline_layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        sizeof count, &count);
  api_.CmdDispatch(
      commands,
      std::min(kMaxWorkgroups, (count + TESSERA_WORKGROUP_SIZE - 1) / TESSERA_WORKGROUP_SIZE), 1,
      1);
}

void Passes::RecordUpdate(VkCommandBuffer commands, const Update& update) const {
  std::vector<VkImageMemoryBarrier> images;
  for (VkImage atlas : update.to_acquire)
    images.push_back(AcquireAtlas(atlas, options_.queue_family, VK_ACCESS_SHADER_READ_BIT));
  if (update.first) images.push_back(InitializeImage(blank_image_.object.get()));
  if (options_.record_barriers || !images.empty())
    Barrier(commands, options_.record_barriers ? kAnyStage : kNoStage, kAnyStage, images);
  if (update.first) {
    const VkClearColorValue black{};
    api_.CmdClearColorImage(commands, blank_image_.object.get(), VK_IMAGE_LAYOUT_GENERAL, &black, 1,
                            &kWholeImage);
    api_.CmdFillBuffer(commands, blank_lease_.get(), 0, VK_WHOLE_SIZE, 0);
  }
  for (VkBuffer buffer : update.to_clear) api_.CmdFillBuffer(commands, buffer, 0, VK_WHOLE_SIZE, 0);
  if (update.first || !update.to_clear.empty()) Barrier(commands, kTransfer, kAnyStage);
  Dispatch(commands, apply_writes_.get(), update.set, update.write_count);
  if (options_.record_barriers) Barrier(commands, kCompute, kAnyStage);
}

void Passes::RecordCompaction(VkCommandBuffer commands, VkDescriptorSet set,
                              uint32_t mark_cells) const {
  if (options_.record_barriers) Barrier(commands, kAnyStage, kCompute);
  Dispatch(commands, compact_marks_.get(), set, mark_cells);
  Barrier(commands, kCompute, VK_PIPELINE_STAGE_HOST_BIT);
}

}  // namespace tessera
