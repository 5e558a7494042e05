#include "common/vulkan/command_stream.h"

#include "common/base/status.h"
#include "common/vulkan/submit_lock.h"

namespace tessera {

Result<std::unique_ptr<CommandStream>> CommandStream::Create(const Device& device) {
  std::unique_ptr<CommandStream> stream(new CommandStream(device));
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                   .pNext = &type};
  ASSIGN_OR_RETURN(stream->timeline_, device.api().Make(vkCreateSemaphore, vkDestroySemaphore, info,
                                                        "a timeline semaphore"));
  return stream;
}

CommandStream::~CommandStream() { vkQueueWaitIdle(device_.queue()); }

Result<VkCommandBuffer> CommandStream::Begin() {
  ASSIGN_OR_RETURN(const uint64_t passed, Passed());
  Commands commands;
  if (!commands_.empty() && commands_.front().value <= passed) {
    // The validation layer learns that a submission is over only from a wait.
    RETURN_IF_ERROR(Wait(commands_.front().value));
    commands = std::move(commands_.front());
    commands_.pop_front();
    RETURN_IF_ERROR(VulkanStatus(vkResetCommandPool(device_.get(), commands.pool.get(), 0),
                                 "cannot reset a command pool"));
  } else {
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                       .queueFamilyIndex = device_.queue_family()};
    ASSIGN_OR_RETURN(commands.pool, device_.api().Make(vkCreateCommandPool, vkDestroyCommandPool,
                                                       pool, "a command pool"));
    const VkCommandBufferAllocateInfo buffer{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = commands.pool.get(),
        .commandBufferCount = 1};
    RETURN_IF_ERROR(VulkanStatus(vkAllocateCommandBuffers(device_.get(), &buffer, &commands.buffer),
                                 "cannot allocate a command buffer"));
  }
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  RETURN_IF_ERROR(
      VulkanStatus(vkBeginCommandBuffer(commands.buffer, &begin), "cannot begin a command buffer"));
  commands.value = next_value();
  return commands_.emplace_back(std::move(commands)).buffer;
}

Result<uint64_t> CommandStream::Submit(VkSemaphore wait, VkSemaphore signal) {
  const Commands& commands = commands_.back();
  RETURN_IF_ERROR(VulkanStatus(vkEndCommandBuffer(commands.buffer), "cannot end a command buffer"));
  const std::array<VkSemaphore, 2> signals = {timeline(), signal};
  const std::array<uint64_t, 2> values = {commands.value, 0};
  const uint32_t signal_count = signal == VK_NULL_HANDLE ? 1 : 2;
  const VkPipelineStageFlags wait_stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkTimelineSemaphoreSubmitInfo timeline_values{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = signal_count,
      .pSignalSemaphoreValues = values.data()};
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &timeline_values,
                            .waitSemaphoreCount = wait == VK_NULL_HANDLE ? 0U : 1U,
                            .pWaitSemaphores = &wait,
                            .pWaitDstStageMask = &wait_stage,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands.buffer,
                            .signalSemaphoreCount = signal_count,
                            .pSignalSemaphores = signals.data()};
  const std::shared_lock submitting(submit_lock);
  RETURN_IF_ERROR(VulkanStatus(vkQueueSubmit(device_.queue(), 1, &submit, VK_NULL_HANDLE),
                               "cannot submit to the GPU"));
  return ++submitted_;
}

Result<uint64_t> CommandStream::Passed() const {
  uint64_t value = 0;
  RETURN_IF_ERROR(VulkanStatus(vkGetSemaphoreCounterValue(device_.get(), timeline(), &value),
                               "cannot reach the GPU"));
  return value;
}

Status CommandStream::Wait(uint64_t value) const {
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline_.get(),
                                 .pValues = &value};
  return VulkanStatus(vkWaitSemaphores(device_.get(), &info, UINT64_MAX),
                      "cannot wait for the GPU");
}

}  // namespace tessera
