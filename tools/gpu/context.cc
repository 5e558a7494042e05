#include "tools/gpu/context.h"

#include "common/base/status.h"

namespace tessera {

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
  return {vkGetInstanceProcAddr, instance_->get(), device_->physical().handle, device_->get(),
          device_->queue_family()};
}

}  // namespace tessera
