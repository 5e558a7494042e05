// A program's own Vulkan instance, device and queue, through the system's loader. Not for the
// client library, which uses the application's.
#ifndef TESSERA_COMMON_VULKAN_INSTANCE_H_
#define TESSERA_COMMON_VULKAN_INSTANCE_H_

#include <memory>
#include <vector>

#include "common/vulkan/physical_device.h"

namespace tessera {

// With TESSERA_VALIDATE=1 in the environment, it runs the Khronos validation layer, with
// synchronization validation, and prints its findings to standard error.
class Instance {
 public:
  static Result<std::unique_ptr<Instance>> Create(std::vector<const char*> extensions = {});
  Instance(const Instance&) = delete;
  ~Instance();

  VkInstance get() const { return api_.instance; }
  const InstanceApi& api() const { return api_; }

  // Fails if the layer has found anything in this process.
  static Status ValidationStatus();

 private:
  Instance() = default;

  InstanceApi api_;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
};

// A device with one queue, and all that Tessera needs enabled.
class Device {
 public:
  enum class QueueKind : uint8_t {
    kGraphics,
    kTransfer,  // The queue that takes least from other processes' rendering.
  };

  struct Options {
    QueueKind queue = QueueKind::kGraphics;
    std::vector<const char*> extensions;
    // Further features; its pNext chain is kept.
    VkPhysicalDeviceFeatures features{};
    VkPhysicalDeviceVulkan12Features features12{};
  };

  static Result<std::unique_ptr<Device>> Create(const Instance& instance,
                                                const PhysicalDevice& physical, Options options);
  Device(const Device&) = delete;
  ~Device();

  VkDevice get() const { return api_.device; }
  const DeviceApi& api() const { return api_; }
  const PhysicalDevice& physical() const { return physical_; }
  VkQueue queue() const { return queue_; }
  uint32_t queue_family() const { return queue_family_; }

 private:
  Device() = default;

  PhysicalDevice physical_;
  DeviceApi api_;
  VkQueue queue_ = VK_NULL_HANDLE;
  uint32_t queue_family_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_VULKAN_INSTANCE_H_
