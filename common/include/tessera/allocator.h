#ifndef TESSERA_ALLOCATOR_H_
#define TESSERA_ALLOCATOR_H_

#include "tessera/vulkan_types.h"

namespace tessera {

// An engine's own allocator, for the library's buffers. Imported atlases never go through it, since
// an import is an allocation of its own. Called from the thread that begins frames.
class MemoryAllocator {
 public:
  struct Allocation {
    VkDeviceMemory memory = nullptr;  // Null for a failure.
    VkDeviceSize offset = 0;
    void* mapped = nullptr;  // The bytes at `offset`, if host-visible memory was required.
    void* user_data = nullptr;
  };

  virtual ~MemoryAllocator() = default;
  virtual Allocation Allocate(const VkMemoryRequirements& requirements,
                              VkMemoryPropertyFlags required, VkMemoryPropertyFlags preferred) = 0;
  virtual void Free(const Allocation& allocation) = 0;
};

}  // namespace tessera

#endif  // TESSERA_ALLOCATOR_H_
