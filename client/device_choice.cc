#include "client/connection.h"
#include "common/base/status.h"

namespace tessera {
namespace {

Result<VkPhysicalDevice> Choose(PFN_vkGetInstanceProcAddr loader, VkInstance instance,
                                const DaemonAddress& address) {
  ASSIGN_OR_RETURN(const InstanceApi api, InstanceApi::Load(loader, instance));
  const std::vector<PhysicalDevice> devices = PhysicalDevice::All(api);
  const Result<FoundDaemon> daemon = FindDaemon(address, devices);
  if (!IsUnavailable(daemon.status())) RETURN_IF_ERROR(daemon.status());
  for (const PhysicalDevice& device : devices) {
    if (daemon.ok() && RunsOn(daemon->greeting, device)) return device.handle;
  }
  ASSIGN_OR_RETURN(const PhysicalDevice best, PickPhysicalDevice(devices, ""));
  return best.handle;
}

}  // namespace

Result<VkPhysicalDevice> ChoosePhysicalDevice(PFN_vkGetInstanceProcAddr loader, VkInstance instance,
                                              const DaemonAddress& daemon) {
  return Choose(loader, instance, daemon);
}

std::span<const char* const> RequiredDeviceExtensions() { return NeededExtensions(); }

void EnableRequiredFeatures(VkPhysicalDeviceFeatures& features,
                            VkPhysicalDeviceVulkan12Features& features12) {
  EnableNeededFeatures(features, features12);
}

}  // namespace tessera
