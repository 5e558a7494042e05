#ifndef TESSERA_CLIENT_VULKAN_FRAME_SET_H_
#define TESSERA_CLIENT_VULKAN_FRAME_SET_H_

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "client/vulkan/imports.h"
#include "client/vulkan/passes.h"
#include "common/vulkan/descriptor_set.h"

namespace tessera {

// One frame's descriptor set. Each frame in flight has its own, so none changes while it is in use,
// and the device needs no update-after-bind. Only what differs from the last use is rewritten.
class FrameSet {
 public:
  static Result<FrameSet> Create(const DeviceApi& api, const Passes& passes);

  VkDescriptorSet get() const { return set_.get(); }

  // `owner` tells the buffer from an earlier one that had the same handle.
  void BindBuffer(uint32_t binding, VkBuffer buffer, const std::shared_ptr<const void>& owner);
  void BindAtlases(const std::shared_ptr<const Imports>& imports);

 private:
  explicit FrameSet(const Passes& passes) : passes_(&passes) {}
  void WriteAtlases(uint32_t first, uint32_t count, VkImageView view) const;

  const Passes* passes_;
  DescriptorSet set_;
  std::array<std::weak_ptr<const void>, TESSERA_BINDING_READBACK + 1> owners_;
  std::vector<std::weak_ptr<const void>> atlases_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_VULKAN_FRAME_SET_H_
