#ifndef TESSERA_COMMON_VULKAN_BUFFER_H_
#define TESSERA_COMMON_VULKAN_BUFFER_H_

#include <cstddef>
#include <memory>
#include <span>

#include "common/vulkan/api.h"
#include "tessera/allocator.h"

namespace tessera {

// A buffer with its memory.
class Buffer {
 public:
  enum class Place : uint8_t {
    kDevice,
    kUpload,    // Mapped and coherent, for the CPU to write.
    kReadback,  // Mapped and coherent, for the CPU to read.
  };

  // Without an allocator, the buffer gets an allocation of its own.
  static Result<Buffer> Create(const DeviceApi& api, VkDeviceSize bytes, VkBufferUsageFlags usage,
                               Place place, MemoryAllocator* allocator = nullptr);

  VkBuffer get() const { return buffer_.get(); }
  VkDeviceSize size() const { return size_; }

  template <typename Element = std::byte>
  std::span<Element> mapped() const {
    return {static_cast<Element*>(mapped_), size_ / sizeof(Element)};
  }

 private:
  std::shared_ptr<void> memory_;
  Owned<VkBuffer> buffer_;
  VkDeviceSize size_ = 0;
  void* mapped_ = nullptr;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_VULKAN_BUFFER_H_
