#include "common/vulkan/descriptor_set.h"

#include <vector>

#include "common/base/status.h"

namespace tessera {

Result<Owned<VkDescriptorSetLayout>> MakeSetLayout(
    const DeviceApi& api, std::span<const VkDescriptorSetLayoutBinding> bindings) {
  const VkDescriptorSetLayoutCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = static_cast<uint32_t>(bindings.size()),
      .pBindings = bindings.data()};
  return api.Make(api.CreateDescriptorSetLayout, api.DestroyDescriptorSetLayout, info,
                  "a descriptor set layout");
}

Result<DescriptorSet> DescriptorSet::Create(
    const DeviceApi& api, VkDescriptorSetLayout layout,
    std::span<const VkDescriptorSetLayoutBinding> bindings) {
  std::vector<VkDescriptorPoolSize> sizes;
  for (const VkDescriptorSetLayoutBinding& binding : bindings)
    sizes.push_back({binding.descriptorType, binding.descriptorCount});
  const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = 1,
                                        .poolSizeCount = static_cast<uint32_t>(sizes.size()),
                                        .pPoolSizes = sizes.data()};
  DescriptorSet set;
  set.api_ = &api;
  ASSIGN_OR_RETURN(set.pool_, api.Make(api.CreateDescriptorPool, api.DestroyDescriptorPool, pool,
                                       "a descriptor pool"));
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = set.pool_.get(),
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  RETURN_IF_ERROR(VulkanStatus(api.AllocateDescriptorSets(api.device, &info, &set.set_),
                               "cannot allocate a descriptor set"));
  return set;
}

void DescriptorSet::WriteBuffer(uint32_t binding, VkBuffer buffer, VkDescriptorType type) const {
  const VkDescriptorBufferInfo info{buffer, 0, VK_WHOLE_SIZE};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set_,
                                   .dstBinding = binding,
                                   .descriptorCount = 1,
                                   .descriptorType = type,
                                   .pBufferInfo = &info};
  api_->UpdateDescriptorSets(api_->device, 1, &write, 0, nullptr);
}

void DescriptorSet::WriteImages(uint32_t binding, uint32_t first,
                                std::span<const VkDescriptorImageInfo> images,
                                VkDescriptorType type) const {
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set_,
                                   .dstBinding = binding,
                                   .dstArrayElement = first,
                                   .descriptorCount = static_cast<uint32_t>(images.size()),
                                   .descriptorType = type,
                                   .pImageInfo = images.data()};
  api_->UpdateDescriptorSets(api_->device, 1, &write, 0, nullptr);
}

}  // namespace tessera
