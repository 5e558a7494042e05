#ifndef TESSERA_CLIENT_VULKAN_VULKAN_BACKEND_H_
#define TESSERA_CLIENT_VULKAN_VULKAN_BACKEND_H_

#include <atomic>
#include <memory>

#include "client/runtime/backend.h"
#include "client/vulkan/passes.h"
#include "common/vulkan/physical_device.h"

namespace tessera {

GpuIdentity IdentityOf(const PhysicalDevice& device);

// The application's Vulkan device. A command target is a VkCommandBuffer, and a frame's signal a
// timeline semaphore with its value.
class VulkanBackend final : public Backend {
 public:
  static Result<std::unique_ptr<VulkanBackend>> Create(const VulkanOptions& options);

  const Traits& traits() const override { return traits_; }
  Result<std::unique_ptr<Import>> ImportLease(ExportedMemory memory) override;
  Result<std::unique_ptr<Import>> ImportAtlas(uint32_t index, const AtlasPlan& plan,
                                              ExportedMemory memory) override;
  Result<std::unique_ptr<BackendFrame>> MakeFrame() override;
  Result<std::unique_ptr<WholeImport>> ImportWhole(const WholePlan& plan,
                                                   ExportedMemory memory) override;
  Result<std::unique_ptr<Import>> ImportBlock(ExportedMemory memory) override;
  Result<std::unique_ptr<WholeImport>> ImportWholeAt(const WholePlan& plan, const Import& block,
                                                     uint64_t offset) override;

  // Takes a whole texture over from the daemon.
  void RecordAcquire(VkCommandBuffer commands, VkImage whole) const;

  VkDescriptorSetLayout set_layout() const { return passes_->set_layout(); }
  uint64_t device_bytes() const { return device_bytes_; }
  // What the application binds, of a frame that this backend made.
  static Frame Describe(uint64_t number, const BackendFrame& frame);

 private:
  class VulkanFrame;
  using SharedBuffer = std::shared_ptr<const Buffer>;

  VulkanBackend(const VulkanOptions& options, const DeviceApi& api)
      : options_(options), api_(api) {}
  // Makes a new buffer unless this one has that size.
  Status Resize(SharedBuffer& buffer, uint64_t bytes, Buffer::Place place);

  const VulkanOptions options_;
  const DeviceApi api_;
  Traits traits_;
  std::shared_ptr<Passes> passes_;
  std::atomic<uint64_t> device_bytes_ = 0;
  // Those of the latest frame. Frames in flight keep their own.
  SharedBuffer records_;
  SharedBuffer table_;
  SharedBuffer marks_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_VULKAN_VULKAN_BACKEND_H_
