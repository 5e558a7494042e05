#include "tools/gpu/context.h"

#include <mutex>
#include <string_view>

#include "common/base/status.h"
#include "common/vulkan/submit_lock.h"

namespace tessera {
namespace {

// The library learns of a frame's end by this, and may then free atlases: see submit_lock.h.
VkResult WaitPastSubmissions(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  const VkResult result = vkWaitSemaphores(device, info, timeout);
  const std::lock_guard none_under_way(submit_lock);
  return result;
}

PFN_vkVoidFunction DeviceFunction(VkDevice device, const char* name) {
  return std::string_view(name) == "vkWaitSemaphores"
             ? reinterpret_cast<PFN_vkVoidFunction>(WaitPastSubmissions)
             : vkGetDeviceProcAddr(device, name);
}

PFN_vkVoidFunction LoaderForLibrary(VkInstance instance, const char* name) {
  return std::string_view(name) == "vkGetDeviceProcAddr"
             ? reinterpret_cast<PFN_vkVoidFunction>(DeviceFunction)
             : vkGetInstanceProcAddr(instance, name);
}

}  // namespace

Result<std::unique_ptr<GpuContext>> GpuContext::Create(const DaemonAddress& daemon,
                                                       std::vector<const char*> instance_extensions,
                                                       Device::Options device_options) {
  std::unique_ptr<GpuContext> context(new GpuContext);
  ASSIGN_OR_RETURN(context->instance_, Instance::Create(std::move(instance_extensions)));
  const Instance& instance = *context->instance_;
  ASSIGN_OR_RETURN(VkPhysicalDevice physical,
                   ChoosePhysicalDevice(vkGetInstanceProcAddr, instance.get(), daemon));
  ASSIGN_OR_RETURN(context->device_,
                   Device::Create(instance, PhysicalDevice::Describe(instance.api(), physical),
                                  std::move(device_options)));
  ASSIGN_OR_RETURN(context->commands_, CommandStream::Create(*context->device_));
  return context;
}

VulkanOptions GpuContext::vulkan_options() const {
  return {LoaderForLibrary, instance_->get(), device_->physical().handle, device_->get(),
          device_->queue_family()};
}

}  // namespace tessera
