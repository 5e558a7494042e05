#include "tools/gpu/drawing.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "common/base/status.h"
#include "common/vulkan/recipes.h"

namespace tessera {
namespace {

constexpr VkFormat kDepthFormat = VK_FORMAT_D32_SFLOAT;
constexpr VkPipelineStageFlags kAllStages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

VkImageSubresourceRange AllMips(VkImageAspectFlags aspect) {
  return {aspect, 0, VK_REMAINING_MIP_LEVELS, 0, 1};
}

std::vector<VkPipelineColorBlendAttachmentState> BlendStates(size_t count, bool transparent) {
  constexpr VkColorComponentFlags kRgba = 0xf;
  std::vector<VkPipelineColorBlendAttachmentState> states(count, {.colorWriteMask = kRgba});
  if (transparent) {
    states[0] = {.blendEnable = VK_TRUE,
                 .srcColorBlendFactor = VK_BLEND_FACTOR_SRC_ALPHA,
                 .dstColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                 .srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE,
                 .dstAlphaBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                 .colorWriteMask = kRgba};
  }
  return states;
}

}  // namespace

void FullBarrier(VkCommandBuffer commands) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_MEMORY_WRITE_BIT, kAnyAccess | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, kAllStages, kAllStages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &barrier, 0, nullptr, 0, nullptr);
}

void ChangeLayout(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to) {
  const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = kAnyAccess,
                                     .oldLayout = from,
                                     .newLayout = to,
                                     .image = image,
                                     .subresourceRange = AllMips(VK_IMAGE_ASPECT_COLOR_BIT)};
  vkCmdPipelineBarrier(commands, kAllStages, kAllStages, 0, 0, nullptr, 0, nullptr, 1, &barrier);
}

void CopyToBuffer(VkCommandBuffer commands, VkImage image, VkImageLayout layout, VkExtent2D size,
                  const Buffer& into) {
  const VkBufferImageCopy whole{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {size.width, size.height, 1}};
  vkCmdCopyImageToBuffer(commands, image, layout, into.get(), 1, &whole);
}

Status RunOnce(GpuContext& gpu, absl::FunctionRef<void(VkCommandBuffer)> record) {
  ASSIGN_OR_RETURN(VkCommandBuffer commands, gpu.commands().Begin());
  record(commands);
  FullBarrier(commands);
  ASSIGN_OR_RETURN(const uint64_t done_at, gpu.commands().Submit());
  return gpu.commands().Wait(done_at);
}

Result<Buffer> StagingBuffer(const DeviceApi& api, std::span<const std::byte> bytes) {
  ASSIGN_OR_RETURN(
      Buffer staging,
      Buffer::Create(api, bytes.size(), VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Buffer::Place::kUpload));
  std::ranges::copy(bytes, staging.mapped().begin());
  return staging;
}

Result<Buffer> DeviceBuffer(GpuContext& gpu, std::span<const std::byte> bytes,
                            VkBufferUsageFlags usage) {
  ASSIGN_OR_RETURN(const Buffer staging, StagingBuffer(gpu.api(), bytes));
  ASSIGN_OR_RETURN(Buffer buffer,
                   Buffer::Create(gpu.api(), bytes.size(), usage | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                  Buffer::Place::kDevice));
  RETURN_IF_ERROR(RunOnce(gpu, [&](VkCommandBuffer commands) {
    const VkBufferCopy whole{.size = bytes.size()};
    vkCmdCopyBuffer(commands, staging.get(), buffer.get(), 1, &whole);
  }));
  return buffer;
}

Result<Image> Image::Create(const DeviceApi& api, VkFormat format, VkExtent2D size,
                            VkImageUsageFlags usage, uint32_t mips) {
  const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = format,
                               .extent = {size.width, size.height, 1},
                               .mipLevels = mips,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = usage};
  Image made;
  ASSIGN_OR_RETURN(made.image, api.Make(vkCreateImage, vkDestroyImage, info, "an image"));
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(api.device, made.image.get(), &needs);
  ASSIGN_OR_RETURN(const uint32_t type,
                   api.MemoryType(needs.memoryTypeBits, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
  ASSIGN_OR_RETURN(made.memory, api.Allocate(needs.size, type));
  RETURN_IF_ERROR(
      VulkanStatus(vkBindImageMemory(api.device, made.image.get(), made.memory.get(), 0),
                   "cannot give an image its memory"));
  const VkImageAspectFlags aspect =
      format == kDepthFormat ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
  ASSIGN_OR_RETURN(made.view, MakeView(api, made.image.get(), format, AllMips(aspect)));
  return made;
}

Result<Canvas> Canvas::Create(const Device& device, VkExtent2D size,
                              std::span<const VkFormat> formats) {
  const VkPhysicalDeviceLimits& limits = device.physical().properties.limits;
  if (size.width > limits.maxFramebufferWidth || size.height > limits.maxFramebufferHeight) {
    return InvalidArgumentError(
        absl::StrFormat("%s draws at most %d x %d pixels", device.physical().name(),
                        limits.maxFramebufferWidth, limits.maxFramebufferHeight));
  }
  Canvas canvas;
  canvas.api_ = &device.api();
  canvas.size_ = size;
  std::vector<VkFormat> all(formats.begin(), formats.end());
  all.push_back(kDepthFormat);
  std::vector<VkImageView> views;
  for (const VkFormat format : all) {
    const VkImageUsageFlags usage =
        format == kDepthFormat
            ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
            : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    ASSIGN_OR_RETURN(canvas.images_.emplace_back(),
                     Image::Create(device.api(), format, size, usage));
    views.push_back(canvas.images_.back().view.get());
  }
  RETURN_IF_ERROR(canvas.CreatePass(formats));
  const VkFramebufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                     .renderPass = canvas.pass_.get(),
                                     .attachmentCount = static_cast<uint32_t>(views.size()),
                                     .pAttachments = views.data(),
                                     .width = size.width,
                                     .height = size.height,
                                     .layers = 1};
  ASSIGN_OR_RETURN(canvas.framebuffer_, device.api().Make(vkCreateFramebuffer, vkDestroyFramebuffer,
                                                          info, "a framebuffer"));
  return canvas;
}

Status Canvas::CreatePass(std::span<const VkFormat> formats) {
  std::vector<VkAttachmentDescription> attachments;
  std::vector<VkAttachmentReference> references;
  const auto add = [&](VkFormat format, VkAttachmentStoreOp store, VkImageLayout during,
                       VkImageLayout after) {
    references.push_back({static_cast<uint32_t>(attachments.size()), during});
    attachments.push_back({0, format, VK_SAMPLE_COUNT_1_BIT, VK_ATTACHMENT_LOAD_OP_CLEAR, store,
                           VK_ATTACHMENT_LOAD_OP_DONT_CARE, VK_ATTACHMENT_STORE_OP_DONT_CARE,
                           VK_IMAGE_LAYOUT_UNDEFINED, after});
  };
  for (const VkFormat format : formats) {
    add(format, VK_ATTACHMENT_STORE_OP_STORE, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
        VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
  }
  constexpr VkImageLayout kDepthLayout = VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL;
  add(kDepthFormat, VK_ATTACHMENT_STORE_OP_DONT_CARE, kDepthLayout, kDepthLayout);
  const VkSubpassDescription subpass{.colorAttachmentCount = static_cast<uint32_t>(formats.size()),
                                     .pColorAttachments = references.data(),
                                     .pDepthStencilAttachment = &references.back()};
  constexpr VkPipelineStageFlags kDrawing = VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT;
  const std::array<VkSubpassDependency, 2> dependencies = {
      {{VK_SUBPASS_EXTERNAL, 0, kAllStages, kDrawing, VK_ACCESS_MEMORY_WRITE_BIT, kAnyAccess},
       {0, VK_SUBPASS_EXTERNAL, kDrawing, kAllStages, VK_ACCESS_MEMORY_WRITE_BIT, kAnyAccess}}};
  const VkRenderPassCreateInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                    .attachmentCount = static_cast<uint32_t>(attachments.size()),
                                    .pAttachments = attachments.data(),
                                    .subpassCount = 1,
                                    .pSubpasses = &subpass,
                                    .dependencyCount = dependencies.size(),
                                    .pDependencies = dependencies.data()};
  ASSIGN_OR_RETURN(pass_,
                   api_->Make(vkCreateRenderPass, vkDestroyRenderPass, info, "a render pass"));
  return OkStatus();
}

Result<Owned<VkPipeline>> Canvas::MakePipeline(VkPipelineLayout layout,
                                               std::span<const uint32_t> vertex_shader,
                                               std::span<const uint32_t> fragment_shader,
                                               bool transparent) const {
  ASSIGN_OR_RETURN(const Owned<VkShaderModule> vertex, MakeShader(*api_, vertex_shader));
  ASSIGN_OR_RETURN(const Owned<VkShaderModule> fragment, MakeShader(*api_, fragment_shader));
  constexpr VkStructureType kStage = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  const std::array<VkPipelineShaderStageCreateInfo, 2> stages = {
      {{kStage, nullptr, 0, VK_SHADER_STAGE_VERTEX_BIT, vertex.get(), "main"},
       {kStage, nullptr, 0, VK_SHADER_STAGE_FRAGMENT_BIT, fragment.get(), "main"}}};
  const VkPipelineVertexInputStateCreateInfo input{
      VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  const VkPipelineViewportStateCreateInfo viewport{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
      .viewportCount = 1,
      .scissorCount = 1};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo samples{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const VkPipelineDepthStencilStateCreateInfo depth{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
      .depthTestEnable = VK_TRUE,
      .depthWriteEnable = transparent ? VK_FALSE : VK_TRUE,
      .depthCompareOp = VK_COMPARE_OP_GREATER_OR_EQUAL};
  const auto blend_states = BlendStates(images_.size() - 1, transparent);
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = static_cast<uint32_t>(blend_states.size()),
      .pAttachments = blend_states.data()};
  const std::array changing = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
  const VkPipelineDynamicStateCreateInfo dynamic{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
      .dynamicStateCount = changing.size(),
      .pDynamicStates = changing.data()};
  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .stageCount = stages.size(),
                                          .pStages = stages.data(),
                                          .pVertexInputState = &input,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewport,
                                          .pRasterizationState = &raster,
                                          .pMultisampleState = &samples,
                                          .pDepthStencilState = &depth,
                                          .pColorBlendState = &blend,
                                          .pDynamicState = &dynamic,
                                          .layout = layout,
                                          .renderPass = pass_.get()};
  VkPipeline pipeline = VK_NULL_HANDLE;
  RETURN_IF_ERROR(VulkanStatus(
      vkCreateGraphicsPipelines(api_->device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
      "cannot create a graphics pipeline"));
  return Owned<VkPipeline>(api_->device, pipeline, vkDestroyPipeline);
}

void Canvas::Begin(VkCommandBuffer commands, VkClearColorValue background) const {
  std::vector<VkClearValue> clears(images_.size());
  clears[0].color = background;
  const VkRenderPassBeginInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                   .renderPass = pass_.get(),
                                   .framebuffer = framebuffer_.get(),
                                   .renderArea = {.extent = size_},
                                   .clearValueCount = static_cast<uint32_t>(clears.size()),
                                   .pClearValues = clears.data()};
  vkCmdBeginRenderPass(commands, &info, VK_SUBPASS_CONTENTS_INLINE);
  const VkViewport viewport{.width = static_cast<float>(size_.width),
                            .height = static_cast<float>(size_.height),
                            .maxDepth = 1};
  vkCmdSetViewport(commands, 0, 1, &viewport);
  vkCmdSetScissor(commands, 0, 1, &info.renderArea);
}

void Canvas::End(VkCommandBuffer commands) { vkCmdEndRenderPass(commands); }

void Canvas::CopyOut(VkCommandBuffer commands, uint32_t index, const Buffer& into) const {
  CopyToBuffer(commands, image(index), VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, size_, into);
}

}  // namespace tessera
