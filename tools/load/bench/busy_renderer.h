#ifndef TESSERA_TOOLS_LOAD_BENCH_BUSY_RENDERER_H_
#define TESSERA_TOOLS_LOAD_BENCH_BUSY_RENDERER_H_

#include <functional>
#include <memory>

#include "common/vulkan/buffer.h"
#include "common/vulkan/descriptor_set.h"
#include "tools/gpu/context.h"

namespace tessera::bench {

// Keeps the GPU busy with compute frames of about 3 ms, on a device of its own, as a renderer does
// that has nothing to do with the daemon.
class BusyRenderer {
 public:
  static Result<std::unique_ptr<BusyRenderer>> Create(const DaemonAddress& daemon);

  // The mean seconds of the frames that run while `meanwhile` does.
  Result<double> FrameTimeDuring(const std::function<Status()>& meanwhile);

 private:
  BusyRenderer() = default;
  Result<double> RunFrame();

  std::unique_ptr<GpuContext> gpu_;
  Buffer values_;
  Owned<VkDescriptorSetLayout> set_layout_;
  DescriptorSet set_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  uint32_t steps_ = 1;
};

}  // namespace tessera::bench

#endif  // TESSERA_TOOLS_LOAD_BENCH_BUSY_RENDERER_H_
