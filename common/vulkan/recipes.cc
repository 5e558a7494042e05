#include "common/vulkan/recipes.h"

namespace tessera {

Result<Owned<VkPipelineLayout>> MakePipelineLayout(const DeviceApi& api,
                                                   std::span<const VkDescriptorSetLayout> sets,
                                                   VkPushConstantRange constants) {
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = static_cast<uint32_t>(sets.size()),
                                        .pSetLayouts = sets.data(),
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &constants};
  return api.Make(api.CreatePipelineLayout, api.DestroyPipelineLayout, info, "a pipeline layout");
}

Result<Owned<VkImageView>> MakeView(const DeviceApi& api, VkImage image, VkFormat format,
                                    const VkImageSubresourceRange& range, VkImageViewType type) {
  const VkImageViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                   .image = image,
                                   .viewType = type,
                                   .format = format,
                                   .subresourceRange = range};
  return api.Make(api.CreateImageView, api.DestroyImageView, info, "an image view");
}

VkImageMemoryBarrier InitializeImage(VkImage image) {
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
          .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
          .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
          .newLayout = VK_IMAGE_LAYOUT_GENERAL,
          .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
          .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
          .image = image,
          .subresourceRange = kWholeImage};
}

VkBufferImageCopy CopyToSlot(const AtlasPlan& plan, uint32_t slot, VkDeviceSize offset) {
  const uint32_t edge = plan.shape.edge;
  return {.bufferOffset = offset,
          .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
          .imageOffset = {static_cast<int32_t>(slot / plan.rows * edge),
                          static_cast<int32_t>(slot % plan.rows * edge), 0},
          .imageExtent = {edge, edge, 1}};
}

}  // namespace tessera
