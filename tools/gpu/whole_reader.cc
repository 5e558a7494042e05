#include "tools/gpu/whole_reader.h"

#include <algorithm>

#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/vulkan/recipes.h"

namespace tessera {
namespace {

// clang-format off
constexpr uint32_t kFor2d[] =
#include "whole_2d.comp.spv.inc"
;
constexpr uint32_t kForCube[] =
#include "whole_cube.comp.spv.inc"
;
constexpr uint32_t kForArray[] =
#include "whole_array.comp.spv.inc"
;
// clang-format on

constexpr uint32_t kWorkgroupEdge = 8;

struct Constants {
  uint32_t width;
  uint32_t height;
  uint32_t mip;
};

}  // namespace

Result<std::unique_ptr<WholeReader>> WholeReader::Create(GpuContext& gpu, Client& client) {
  const DeviceApi& api = gpu.api();
  std::unique_ptr<WholeReader> reader(new WholeReader(gpu, client));
  const VkSamplerCreateInfo nearest{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                    .maxLod = VK_LOD_CLAMP_NONE};
  ASSIGN_OR_RETURN(reader->sampler_,
                   api.Make(api.CreateSampler, api.DestroySampler, nearest, "a sampler"));
  const std::array<VkDescriptorSetLayoutBinding, 2> bindings = {
      {{0, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1, VK_SHADER_STAGE_COMPUTE_BIT},
       {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT}}};
  ASSIGN_OR_RETURN(reader->set_layout_, MakeSetLayout(api, bindings));
  ASSIGN_OR_RETURN(reader->set_, DescriptorSet::Create(api, reader->set_layout_.get(), bindings));
  ASSIGN_OR_RETURN(reader->layout_,
                   MakePipelineLayout(api, {&reader->set_layout_.get(), 1},
                                      {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Constants)}));
  const std::array<std::span<const uint32_t>, 3> shaders = {kFor2d, kForCube, kForArray};
  for (size_t kind = 0; kind < shaders.size(); ++kind) {
    ASSIGN_OR_RETURN(reader->pipelines_[kind],
                     MakeComputePipeline(api, reader->layout_.get(), shaders[kind]));
  }
  return reader;
}

Status WholeReader::SubmitAndWait() {
  ASSIGN_OR_RETURN(const uint64_t done_at, gpu_.commands().Submit());
  return gpu_.commands().Wait(done_at);
}

Status WholeReader::Acquire(const WholeTexture& texture) {
  ASSIGN_OR_RETURN(VkCommandBuffer commands, gpu_.commands().Begin());
  RETURN_IF_ERROR(client_.AcquireWhole(commands, texture));
  return SubmitAndWait();
}

Result<std::vector<WholeReader::Color>> WholeReader::Read(const WholeTexture& texture,
                                                          uint32_t mip) {
  const Constants level{std::max(1U, texture.width >> mip), std::max(1U, texture.height >> mip),
                        mip};
  const size_t count = size_t{level.width} * level.height * texture.images;
  if (results_.size() < count * sizeof(Color)) {
    ASSIGN_OR_RETURN(results_,
                     Buffer::Create(gpu_.api(), count * sizeof(Color),
                                    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Buffer::Place::kReadback));
    set_.WriteBuffer(1, results_.get());
  }
  const VkDescriptorImageInfo image{sampler_.get(), texture.view,
                                    VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
  set_.WriteImages(0, 0, {&image, 1}, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER);

  ASSIGN_OR_RETURN(VkCommandBuffer commands, gpu_.commands().Begin());
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_[Raw(texture.kind)].get());
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1,
                          &set_.get(), 0, nullptr);
  vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof level, &level);
  vkCmdDispatch(commands, (level.width + kWorkgroupEdge - 1) / kWorkgroupEdge,
                (level.height + kWorkgroupEdge - 1) / kWorkgroupEdge, texture.images);
  const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                       0, 1, &to_host, 0, nullptr, 0, nullptr);
  RETURN_IF_ERROR(SubmitAndWait());
  const std::span<const Color> results = results_.mapped<Color>().first(count);
  return std::vector(results.begin(), results.end());
}

}  // namespace tessera
