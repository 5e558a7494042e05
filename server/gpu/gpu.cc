#include "server/gpu/gpu.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/ipc/shared_memory.h"
#include "server/fill/staging.h"

namespace tessera {

Result<Gpu> Gpu::Open(const std::string& wanted, bool try_host_import) {
  Gpu gpu;
  ASSIGN_OR_RETURN(gpu.instance_, Instance::Create());
  ASSIGN_OR_RETURN(const PhysicalDevice physical,
                   PickPhysicalDevice(PhysicalDevice::All(gpu.instance_->api()), wanted));
  Device::Options options{.queue = Device::QueueKind::kTransfer};
  if (try_host_import && physical.HasExtension(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME)) {
    Device::Options importing = options;
    importing.extensions = {VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME};
    ASSIGN_OR_RETURN(gpu.device_, Device::Create(*gpu.instance_, physical, importing));
    gpu.imports_host_memory_ = true;
    if (StagingArea::Create(gpu, SharedMemory::kAlignment).ok()) return gpu;
    // NVIDIA's driver also fails the allocation after a refused import, so this device is thrown
    // away.
    gpu.imports_host_memory_ = false;
  }
  ASSIGN_OR_RETURN(gpu.device_, Device::Create(*gpu.instance_, physical, options));
  return gpu;
}

uint64_t Gpu::DefaultBudget() const {
  const PhysicalDevice& physical = device_->physical();
  const bool knows_budget = physical.HasExtension(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 memory{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
      .pNext = knows_budget ? &budget : nullptr};
  instance_->api().GetPhysicalDeviceMemoryProperties2(physical.handle, &memory);
  uint64_t free = 0;
  for (uint32_t index = 0; index < memory.memoryProperties.memoryHeapCount; ++index) {
    const VkMemoryHeap& heap = memory.memoryProperties.memoryHeaps[index];
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0) continue;
    free = std::max(free, knows_budget
                              ? budget.heapBudget[index] -
                                    std::min(budget.heapBudget[index], budget.heapUsage[index])
                              : heap.size);
  }
  constexpr uint64_t kMiB = 1 << 20;
  return std::clamp<uint64_t>(free / 4 / kMiB, 64, 8192) * kMiB;
}

}  // namespace tessera
