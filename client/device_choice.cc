#include "client/connection.h"
#include "common/status.h"
#include "common/status_bridge.h"

namespace tessera {
namespace {

absl::StatusOr<VkPhysicalDevice> Choose(PFN_vkGetInstanceProcAddr loader, VkInstance instance,
                                        const DaemonAddress& address) {
  ASSIGN_OR_RETURN(const InstanceApi api, InstanceApi::Load(loader, instance));
  const std::vector<PhysicalDevice> devices = PhysicalDevice::All(api);
  const absl::StatusOr<FoundDaemon> daemon = FindDaemon(address, devices);
  if (!absl::IsUnavailable(daemon.status())) RETURN_IF_ERROR(daemon.status());
  for (const PhysicalDevice& device : devices) {
    if (daemon.ok() && RunsOn(daemon->greeting, device)) return device.handle;
  }
  ASSIGN_OR_RETURN(const PhysicalDevice best, PickPhysicalDevice(devices, ""));
  return best.handle;
}

}  // namespace

Result<VkPhysicalDevice> ChoosePhysicalDevice(PFN_vkGetInstanceProcAddr loader, VkInstance instance,
                                              const DaemonAddress& daemon) {
  return ToPublic(Choose(loader, instance, daemon));
}

std::span<const char* const> RequiredDeviceExtensions() { return NeededExtensions(); }

void EnableRequiredFeatures(VkPhysicalDeviceFeatures& features,
                            VkPhysicalDeviceVulkan12Features& features12) {
  EnableNeededFeatures(features, features12);
}

}  // namespace tessera
