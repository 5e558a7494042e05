#ifndef TESSERA_TOOLS_GPU_CONTEXT_H_
#define TESSERA_TOOLS_GPU_CONTEXT_H_

#include <memory>
#include <vector>

#include "common/vulkan/command_stream.h"
#include "tessera/tessera.h"

namespace tessera {

// What an application brings to libtessera: an instance, a device on the daemon's GPU, and a queue.
class GpuContext {
 public:
  static Result<std::unique_ptr<GpuContext>> Create(
      const DaemonAddress& daemon, std::vector<const char*> instance_extensions = {},
      Device::Options device_options = {});

  const Instance& instance() const { return *instance_; }
  const Device& device() const { return *device_; }
  const DeviceApi& api() const { return device_->api(); }
  CommandStream& commands() { return *commands_; }

  // For ClientOptions.
  VulkanOptions vulkan_options() const;

 private:
  GpuContext() = default;

  std::unique_ptr<Instance> instance_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<CommandStream> commands_;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_GPU_CONTEXT_H_
