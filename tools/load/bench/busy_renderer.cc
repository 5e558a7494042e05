#include "tools/load/bench/busy_renderer.h"

#include <atomic>
#include <future>

#include "common/base/status.h"
#include "common/vulkan/recipes.h"
#include "tools/load/bench/series.h"

namespace tessera::bench {
namespace {

// clang-format off
constexpr uint32_t kShader[] =
#include "busy.comp.spv.inc"
;
// clang-format on

constexpr uint32_t kWorkgroupBytes = 256 * 16;
constexpr double kFrameSeconds = 0.003;

}  // namespace

Result<std::unique_ptr<BusyRenderer>> BusyRenderer::Create(const DaemonAddress& daemon) {
  std::unique_ptr<BusyRenderer> renderer(new BusyRenderer);
  ASSIGN_OR_RETURN(renderer->gpu_, GpuContext::Create(daemon));
  const DeviceApi& api = renderer->gpu_->api();
  const bool software =
      renderer->gpu_->device().physical().properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  ASSIGN_OR_RETURN(renderer->values_,
                   Buffer::Create(api, software ? 1 << 20 : 128 << 20,
                                  VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, Buffer::Place::kDevice));
  const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                             VK_SHADER_STAGE_COMPUTE_BIT};
  ASSIGN_OR_RETURN(renderer->set_layout_, MakeSetLayout(api, {&binding, 1}));
  ASSIGN_OR_RETURN(renderer->set_,
                   DescriptorSet::Create(api, renderer->set_layout_.get(), {&binding, 1}));
  renderer->set_.WriteBuffer(0, renderer->values_.get());
  ASSIGN_OR_RETURN(renderer->layout_,
                   MakePipelineLayout(api, {&renderer->set_layout_.get(), 1},
                                      {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)}));
  ASSIGN_OR_RETURN(renderer->pipeline_, MakeComputePipeline(api, renderer->layout_.get(), kShader));
  for (int attempt = 0; attempt < 30; ++attempt) {
    ASSIGN_OR_RETURN(const double seconds, renderer->RunFrame());
    renderer->steps_ = std::ceil(renderer->steps_ * std::min(2.0, kFrameSeconds / seconds));
  }
  return renderer;
}

Result<double> BusyRenderer::RunFrame() {
  const Clock::time_point start = Clock::now();
  ASSIGN_OR_RETURN(VkCommandBuffer commands, gpu_->commands().Begin());
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_.get());
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1,
                          &set_.get(), 0, nullptr);
  vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof steps_,
                     &steps_);
  vkCmdDispatch(commands, values_.size() / kWorkgroupBytes, 1, 1);
  ASSIGN_OR_RETURN(const uint64_t done, gpu_->commands().Submit());
  RETURN_IF_ERROR(gpu_->commands().Wait(done));
  return Seconds(Clock::now() - start);
}

Result<double> BusyRenderer::FrameTimeDuring(const std::function<Status()>& meanwhile) {
  std::future<Status> other = std::async(std::launch::async, meanwhile);
  double total = 0;
  int frames = 0;
  do {
    ASSIGN_OR_RETURN(const double seconds, RunFrame());
    total += seconds;
    ++frames;
  } while (other.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  RETURN_IF_ERROR(other.get());
  return total / frames;
}

}  // namespace tessera::bench
