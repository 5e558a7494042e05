#ifndef TESSERA_CLIENT_VULKAN_PASSES_H_
#define TESSERA_CLIENT_VULKAN_PASSES_H_

#include <memory>
#include <span>

#include "client/core/cells.h"
#include "common/vulkan/buffer.h"
#include "common/vulkan/shared_objects.h"
#include "tessera/tessera.h"

namespace tessera {

// The Vulkan objects that all frames share, and the two compute passes.
class Passes {
 public:
  static Result<std::unique_ptr<Passes>> Create(const DeviceApi& api, const VulkanOptions& options);

  VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
  std::span<const VkDescriptorSetLayoutBinding> bindings() const { return bindings_; }
  // What stands in a descriptor that has nothing else, so that none is ever unbound.
  VkImageView blank_view() const { return blank_view_.get(); }
  const Buffer& blank_lease() const { return blank_lease_; }

  struct Update {
    VkDescriptorSet set;
    bool first = false;  // The blanks have yet to be made blank.
    std::span<const VkBuffer> to_clear;
    std::span<const VkImage> to_acquire;
    uint32_t write_count = 0;
  };
  void RecordUpdate(VkCommandBuffer commands, const Update& update) const;
  void RecordCompaction(VkCommandBuffer commands, VkDescriptorSet set, uint32_t mark_cells) const;

 private:
  Passes(const DeviceApi& api, const VulkanOptions& options) : api_(api), options_(options) {}
  Status CreateLayouts();
  Status CreateBlanks();

  void Barrier(VkCommandBuffer commands, VkPipelineStageFlags after, VkPipelineStageFlags before,
               std::span<const VkImageMemoryBarrier> images = {}) const;
  void Dispatch(VkCommandBuffer commands, VkPipeline pipeline, VkDescriptorSet set,
                uint32_t count) const;

  const DeviceApi& api_;
  const VulkanOptions options_;
  Owned<VkSampler> sampler_;
  std::array<VkDescriptorSetLayoutBinding, 8> bindings_{};
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> pipeline_layout_;
  Owned<VkPipeline> apply_writes_;
  Owned<VkPipeline> compact_marks_;
  SharedObject<VkImage> blank_image_;
  Owned<VkImageView> blank_view_;
  Buffer blank_lease_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_VULKAN_PASSES_H_
