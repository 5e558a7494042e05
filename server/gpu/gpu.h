#ifndef TESSERA_SERVER_GPU_GPU_H_
#define TESSERA_SERVER_GPU_GPU_H_

#include <cstdint>
#include <memory>
#include <string>

#include "common/vulkan/instance.h"

namespace tessera {

// The daemon's Vulkan device, with its transfer queue.
class Gpu {
 public:
  // `wanted` is as for PickPhysicalDevice().
  static Result<Gpu> Open(const std::string& wanted, bool try_host_import);

  const Device& device() const { return *device_; }
  const DeviceApi& api() const { return device_->api(); }
  // Whether the GPU can read shared memory directly.
  bool imports_host_memory() const { return imports_host_memory_; }

  // A quarter of the device memory that is free now, within 64 MiB to 8 GiB.
  uint64_t DefaultBudget() const;

 private:
  std::unique_ptr<Instance> instance_;
  std::unique_ptr<Device> device_;
  bool imports_host_memory_ = false;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_GPU_GPU_H_
