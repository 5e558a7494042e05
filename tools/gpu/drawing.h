// The Vulkan objects that the viewer, the shader benchmark and their tests draw with.
#ifndef TESSERA_TOOLS_GPU_DRAWING_H_
#define TESSERA_TOOLS_GPU_DRAWING_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/vulkan/buffer.h"
#include "tools/gpu/context.h"

namespace tessera {

// Orders all that came before against all that follows, the host's reads included.
void FullBarrier(VkCommandBuffer commands);
void ChangeLayout(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to);
void CopyToBuffer(VkCommandBuffer commands, VkImage image, VkImageLayout layout, VkExtent2D size,
                  const Buffer& into);

// Records commands, runs them and waits.
Status RunOnce(GpuContext& gpu, absl::FunctionRef<void(VkCommandBuffer)> record);

Result<Buffer> StagingBuffer(const DeviceApi& api, std::span<const std::byte> bytes);
Result<Buffer> DeviceBuffer(GpuContext& gpu, std::span<const std::byte> bytes,
                            VkBufferUsageFlags usage);

// A 2D image in device memory, with a view of all its mips.
struct Image {
  static Result<Image> Create(const DeviceApi& api, VkFormat format, VkExtent2D size,
                              VkImageUsageFlags usage, uint32_t mips = 1);

  Owned<VkDeviceMemory> memory;
  Owned<VkImage> image;
  Owned<VkImageView> view;
};

// Colour images and a depth buffer, in which nearer is greater. After a pass the colour images are
// in TRANSFER_SRC_OPTIMAL.
class Canvas {
 public:
  static Result<Canvas> Create(const Device& device, VkExtent2D size,
                               std::span<const VkFormat> formats);

  VkExtent2D size() const { return size_; }
  VkImage image(uint32_t index) const { return images_[index].image.get(); }

  // For triangle lists with no vertex input, on any canvas with these formats. A transparent
  // pipeline blends into the first image and writes no depth.
  Result<Owned<VkPipeline>> MakePipeline(VkPipelineLayout layout,
                                         std::span<const uint32_t> vertex_shader,
                                         std::span<const uint32_t> fragment_shader,
                                         bool transparent = false) const;

  // Clears the first image to `background` and the others to zero.
  void Begin(VkCommandBuffer commands, VkClearColorValue background = {}) const;
  static void End(VkCommandBuffer commands);
  void CopyOut(VkCommandBuffer commands, uint32_t index, const Buffer& into) const;

 private:
  Status CreatePass(std::span<const VkFormat> formats);

  const DeviceApi* api_ = nullptr;
  VkExtent2D size_{};
  std::vector<Image> images_;  // The depth buffer is last.
  Owned<VkRenderPass> pass_;
  Owned<VkFramebuffer> framebuffer_;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_GPU_DRAWING_H_
