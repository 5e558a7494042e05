// Vulkan structures that several parts fill in the same way.
#ifndef TESSERA_COMMON_VULKAN_RECIPES_H_
#define TESSERA_COMMON_VULKAN_RECIPES_H_

#include <span>

#include "common/vulkan/shared_objects.h"

namespace tessera {

Result<Owned<VkPipelineLayout>> MakePipelineLayout(const DeviceApi& api,
                                                   std::span<const VkDescriptorSetLayout> sets,
                                                   VkPushConstantRange constants);

Result<Owned<VkImageView>> MakeView(const DeviceApi& api, VkImage image, VkFormat format,
                                    const VkImageSubresourceRange& range = kWholeImage,
                                    VkImageViewType type = VK_IMAGE_VIEW_TYPE_2D);

// Takes a new image into GENERAL.
VkImageMemoryBarrier InitializeImage(VkImage image);

// From a tightly packed page at `offset`.
VkBufferImageCopy CopyToSlot(const AtlasPlan& plan, uint32_t slot, VkDeviceSize offset);

}  // namespace tessera

#endif  // TESSERA_COMMON_VULKAN_RECIPES_H_
