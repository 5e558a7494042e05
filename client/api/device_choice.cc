#include <algorithm>

#include "client/runtime/wire/find_daemon.h"
#include "client/vulkan/vulkan_backend.h"
#include "common/base/status.h"

namespace tessera {

Result<VkPhysicalDevice> ChoosePhysicalDevice(PFN_vkGetInstanceProcAddr loader, VkInstance instance,
                                              const DaemonAddress& daemon) {
  ASSIGN_OR_RETURN(const InstanceApi api, InstanceApi::Load(loader, instance));
  const std::vector<PhysicalDevice> devices = PhysicalDevice::All(api);
  std::vector<GpuIdentity> gpus(devices.size());
  std::ranges::transform(devices, gpus.begin(), IdentityOf);
  const Result<FoundDaemon> found = FindDaemon(daemon.dir, daemon.owner, gpus);
  if (!IsAbsent(found.status())) RETURN_IF_ERROR(found.status());
  for (const PhysicalDevice& device : devices) {
    if (found.ok() && CanShareMemory(found->greeting.gpu, IdentityOf(device))) return device.handle;
  }
  ASSIGN_OR_RETURN(const PhysicalDevice best, PickPhysicalDevice(devices, ""));
  return best.handle;
}

std::span<const char* const> RequiredDeviceExtensions() { return NeededExtensions(); }

void EnableRequiredFeatures(VkPhysicalDeviceFeatures& features,
                            VkPhysicalDeviceVulkan12Features& features12) {
  EnableNeededFeatures(features, features12);
}

}  // namespace tessera
