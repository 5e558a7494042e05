#include "common/vulkan/buffer.h"

#include "common/base/status.h"

namespace tessera {

Result<Buffer> Buffer::Create(const DeviceApi& api, VkDeviceSize bytes, VkBufferUsageFlags usage,
                              Place place, MemoryAllocator* allocator) {
  Buffer buffer;
  buffer.size_ = bytes;
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage};
  ASSIGN_OR_RETURN(buffer.buffer_, api.Make(api.CreateBuffer, api.DestroyBuffer, info, "a buffer"));
  VkMemoryRequirements requirements;
  api.GetBufferMemoryRequirements(api.device, buffer.get(), &requirements);
  const VkMemoryPropertyFlags required =
      place == Place::kDevice
          ? 0
          : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkMemoryPropertyFlags preferred = 0;
  if (place == Place::kDevice) preferred = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  if (place == Place::kReadback) preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

  MemoryAllocator::Allocation allocation;
  if (allocator != nullptr) {
    allocation = allocator->Allocate(requirements, required, preferred);
    if (allocation.memory == VK_NULL_HANDLE)
      return ResourceExhaustedError("the application's allocator has no memory for a buffer");
    buffer.memory_ = std::shared_ptr<void>(
        nullptr, [allocator, allocation](void* /*unused*/) { allocator->Free(allocation); });
  } else {
    ASSIGN_OR_RETURN(const uint32_t type,
                     api.MemoryType(requirements.memoryTypeBits, required, preferred));
    ASSIGN_OR_RETURN(Owned<VkDeviceMemory> memory, api.Allocate(requirements.size, type));
    allocation.memory = memory.get();
    buffer.memory_ = std::make_shared<Owned<VkDeviceMemory>>(std::move(memory));
    if (place != Place::kDevice) {
      RETURN_IF_ERROR(VulkanStatus(
          api.MapMemory(api.device, allocation.memory, 0, VK_WHOLE_SIZE, 0, &allocation.mapped),
          "cannot map a buffer"));
    }
  }
  buffer.mapped_ = allocation.mapped;
  RETURN_IF_ERROR(VulkanStatus(
      api.BindBufferMemory(api.device, buffer.get(), allocation.memory, allocation.offset),
      "cannot bind a buffer"));
  return buffer;
}

}  // namespace tessera
