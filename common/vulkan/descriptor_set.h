#ifndef TESSERA_COMMON_VULKAN_DESCRIPTOR_SET_H_
#define TESSERA_COMMON_VULKAN_DESCRIPTOR_SET_H_

#include <cstdint>
#include <span>

#include "common/vulkan/api.h"

namespace tessera {

Result<Owned<VkDescriptorSetLayout>> MakeSetLayout(
    const DeviceApi& api, std::span<const VkDescriptorSetLayoutBinding> bindings);

// A descriptor set in a pool of its own.
class DescriptorSet {
 public:
  // `bindings` are those of `layout`.
  static Result<DescriptorSet> Create(const DeviceApi& api, VkDescriptorSetLayout layout,
                                      std::span<const VkDescriptorSetLayoutBinding> bindings);

  const VkDescriptorSet& get() const { return set_; }

  void WriteBuffer(uint32_t binding, VkBuffer buffer,
                   VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER) const;
  void WriteImages(uint32_t binding, uint32_t first, std::span<const VkDescriptorImageInfo> images,
                   VkDescriptorType type) const;

 private:
  const DeviceApi* api_ = nullptr;
  Owned<VkDescriptorPool> pool_;
  VkDescriptorSet set_ = VK_NULL_HANDLE;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_VULKAN_DESCRIPTOR_SET_H_
