// Sampling and feedback from a ray generation shader.
#include <cstring>

#include "common/vulkan/recipes.h"
#include "tests/support/daemon.h"
#include "tests/support/renderer.h"
#include "tests/support/status.h"
#include "tools/gpu/drawing.h"

namespace tessera::test {
namespace {

// clang-format off
constexpr uint32_t kShader[] =
#include "samples.rgen.spv.inc"
;
// clang-format on

constexpr VkShaderStageFlagBits kStage = VK_SHADER_STAGE_RAYGEN_BIT_KHR;
constexpr VkPipelineBindPoint kBindPoint = VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR;
constexpr uint32_t kHandleBytes = 32;
// One buffer holds the samples, and from here the shader binding table.
constexpr VkDeviceSize kTableOffset = 64 << 10;

#define DEVICE_FUNCTION(name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(api_.device, #name))

class RayPass {
 public:
  RayPass(GpuContext& gpu, Client& client) : gpu_(gpu), api_(gpu.api()), client_(client) {
    const std::array<VkDescriptorSetLayoutBinding, 1> bindings = {
        {{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, kStage}}};
    set_layout_ = Must(MakeSetLayout(api_, bindings));
    set_ = Must(DescriptorSet::Create(api_, set_layout_.get(), bindings));
    layout_ =
        Must(MakePipelineLayout(api_, std::array{client.descriptor_set_layout(), set_layout_.get()},
                                VkPushConstantRange{kStage, 0, sizeof(uint32_t)}));
    MakeBuffer();
    set_.WriteBuffer(0, buffer_.get());
    MakePipeline();
  }
  RayPass(const RayPass&) = delete;
  ~RayPass() { vkDestroyPipeline(api_.device, pipeline_, nullptr); }

  std::vector<Probe::Color> Run(std::span<const Probe::Sample> samples) {
    const std::span colors(static_cast<Probe::Color*>(mapped_), samples.size());
    for (size_t i = 0; i < samples.size(); ++i)
      colors[i] = {samples[i].u, samples[i].v, samples[i].lod};
    VkCommandBuffer commands = Must(gpu_.commands().Begin());
    const std::array sets = {Must(client_.BeginFrame(commands)).descriptor_set, set_.get()};
    vkCmdBindPipeline(commands, kBindPoint, pipeline_);
    vkCmdBindDescriptorSets(commands, kBindPoint, layout_.get(), 0, sets.size(), sets.data(), 0,
                            nullptr);
    vkCmdPushConstants(commands, layout_.get(), kStage, 0, sizeof(uint32_t), &samples[0].texture);
    const VkBufferDeviceAddressInfo address{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                            buffer_.get()};
    const VkStridedDeviceAddressRegionKHR table{
        vkGetBufferDeviceAddress(api_.device, &address) + kTableOffset, kHandleBytes, kHandleBytes};
    const VkStridedDeviceAddressRegionKHR none{};
    DEVICE_FUNCTION(vkCmdTraceRaysKHR)(commands, &table, &none, &none, &none, samples.size(), 1, 1);
    FullBarrier(commands);
    EXPECT_OK(client_.EndFrame(commands, gpu_.commands().timeline(), gpu_.commands().next_value()));
    EXPECT_OK(gpu_.commands().Wait(Must(gpu_.commands().Submit())));
    return {colors.begin(), colors.end()};
  }

 private:
  void MakeBuffer() {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = kTableOffset + kHandleBytes,
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                           VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR |
                                           VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    buffer_ = Must(api_.Make(api_.CreateBuffer, api_.DestroyBuffer, info, "a buffer"));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(api_.device, buffer_.get(), &needs);
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    memory_ = Must(api_.Allocate(
        needs.size,
        Must(api_.MemoryType(needs.memoryTypeBits, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0)),
        &flags));
    EXPECT_EQ(vkBindBufferMemory(api_.device, buffer_.get(), memory_.get(), 0), VK_SUCCESS);
    EXPECT_EQ(vkMapMemory(api_.device, memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_), VK_SUCCESS);
  }

  void MakePipeline() {
    const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = sizeof kShader,
                                        .pCode = kShader};
    const Owned<VkShaderModule> module =
        Must(api_.Make(vkCreateShaderModule, vkDestroyShaderModule, code, "a shader"));
    const VkPipelineShaderStageCreateInfo stage{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage = kStage,
        .module = module.get(),
        .pName = "main"};
    const VkRayTracingShaderGroupCreateInfoKHR group{
        .sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
        .type = VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
        .closestHitShader = VK_SHADER_UNUSED_KHR,
        .anyHitShader = VK_SHADER_UNUSED_KHR,
        .intersectionShader = VK_SHADER_UNUSED_KHR};
    const VkRayTracingPipelineCreateInfoKHR info{
        .sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
        .stageCount = 1,
        .pStages = &stage,
        .groupCount = 1,
        .pGroups = &group,
        .maxPipelineRayRecursionDepth = 1,
        .layout = layout_.get()};
    const auto create = DEVICE_FUNCTION(vkCreateRayTracingPipelinesKHR);
    const auto get_handles = DEVICE_FUNCTION(vkGetRayTracingShaderGroupHandlesKHR);
    ASSERT_EQ(create(api_.device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline_),
              VK_SUCCESS);
    EXPECT_EQ(get_handles(api_.device, pipeline_, 0, 1, kHandleBytes,
                          static_cast<std::byte*>(mapped_) + kTableOffset),
              VK_SUCCESS);
  }

  GpuContext& gpu_;
  const DeviceApi& api_;
  Client& client_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  void* mapped_ = nullptr;
  Owned<VkDescriptorSetLayout> set_layout_;
  DescriptorSet set_;
  Owned<VkPipelineLayout> layout_;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
};

TEST(RayShaders, AskForTheirPagesAndSampleThem) {
  const Daemon daemon({"--budget=16M"});
  VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR,
      .rayTracingPipeline = VK_TRUE};
  const auto gpu =
      GpuContext::Create(daemon.address(), {},
                         {.extensions = {VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME,
                                         VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME,
                                         VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME},
                          .features12 = {.pNext = &rays, .bufferDeviceAddress = VK_TRUE}});
  if (gpu.status().message().find("EXTENSION_NOT_PRESENT") != std::string_view::npos)
    GTEST_SKIP() << "the device has no ray tracing pipelines";
  ASSERT_OK(gpu);
  const auto client =
      Must(Client::Connect({.vulkan = (*gpu)->vulkan_options(), .daemon = daemon.address()}));
  const LabelledTexture labels(1024, 1024);
  const auto view = Renderer::Pages(Must(client->CreateTexture(labels.desc, labels.Producer())),
                                    labels, {0, 3, 5, 15, 13});
  RayPass pass(**gpu, *client);
  EXPECT_FALSE(Renderer::Judge(labels, view, pass.Run(view)).sharp());
  EXPECT_TRUE(Eventually([&] {
    const auto verdict = Renderer::Judge(labels, view, pass.Run(view));
    EXPECT_EQ(verdict.wrong, 0U);
    return verdict.sharp();
  }));
  EXPECT_OK(Instance::ValidationStatus());
}

}  // namespace
}  // namespace tessera::test
