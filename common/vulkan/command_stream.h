#ifndef TESSERA_COMMON_VULKAN_COMMAND_STREAM_H_
#define TESSERA_COMMON_VULKAN_COMMAND_STREAM_H_

#include <cstdint>
#include <deque>
#include <memory>

#include "common/vulkan/instance.h"

namespace tessera {

// Command buffers for a device's queue, numbered by one timeline semaphore. Any number may be in
// flight. Wait() and Passed() may be called from other threads.
class CommandStream {
 public:
  static Result<std::unique_ptr<CommandStream>> Create(const Device& device);
  // Waits for all that was submitted.
  ~CommandStream();

  Result<VkCommandBuffer> Begin();
  // Submits what Begin() gave, and returns the value that the timeline passes when it is done.
  // Binary semaphores, as a swapchain needs them, are optional.
  Result<uint64_t> Submit(VkSemaphore wait = VK_NULL_HANDLE, VkSemaphore signal = VK_NULL_HANDLE);

  VkSemaphore timeline() const { return timeline_.get(); }
  // What the next Submit() will return.
  uint64_t next_value() const { return submitted_ + 1; }
  Result<uint64_t> Passed() const;
  Status Wait(uint64_t value) const;

 private:
  struct Commands {
    Owned<VkCommandPool> pool;
    VkCommandBuffer buffer = VK_NULL_HANDLE;
    uint64_t value = 0;
  };

  explicit CommandStream(const Device& device) : device_(device) {}

  const Device& device_;
  Owned<VkSemaphore> timeline_;
  uint64_t submitted_ = 0;
  std::deque<Commands> commands_;  // Oldest first.
};

}  // namespace tessera

#endif  // TESSERA_COMMON_VULKAN_COMMAND_STREAM_H_
