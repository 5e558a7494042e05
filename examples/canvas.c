#include "canvas.h"

#include <stdio.h>
#include <stdlib.h>

static const VkFormat kFormat = VK_FORMAT_R8G8B8A8_SRGB;
static const VkExtent3D kExtent = {kCanvasSize, kCanvasSize, 1};

static _Noreturn void fail_on_file(const char* path) {
  perror(path);
  exit(1);
}

void canvas_check(VkResult result, const char* what) {
  if (result == VK_SUCCESS) return;
  fprintf(stderr, "%s failed with VkResult %d\n", what, result);
  exit(1);
}

Canvas canvas_create_instance(void) {
  const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
  Canvas canvas = {.next_value = 1};
  VK_CHECK(vkCreateInstance(&info, NULL, &canvas.instance));
  return canvas;
}

uint32_t canvas_memory_type(const Canvas* canvas, uint32_t allowed, VkMemoryPropertyFlags flags) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(canvas->physical_device, &memory);
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    if ((allowed >> type & 1) && (memory.memoryTypes[type].propertyFlags & flags) == flags)
      return type;
  }
  canvas_check(VK_ERROR_FEATURE_NOT_PRESENT, "finding a memory type");
  return 0;
}

static VkDeviceMemory allocate(const Canvas* canvas, VkMemoryRequirements needs,
                               VkMemoryPropertyFlags flags) {
  const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                     canvas_memory_type(canvas, needs.memoryTypeBits, flags)};
  VkDeviceMemory memory;
  VK_CHECK(vkAllocateMemory(canvas->device, &info, NULL, &memory));
  return memory;
}

static void create_image(Canvas* canvas) {
  const VkImageCreateInfo image = {
      VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .imageType = VK_IMAGE_TYPE_2D,
      .format = kFormat,
      .extent = kExtent,
      .mipLevels = 1,
      .arrayLayers = 1,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
  VK_CHECK(vkCreateImage(canvas->device, &image, NULL, &canvas->image));
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(canvas->device, canvas->image, &needs);
  canvas->memory = allocate(canvas, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  VK_CHECK(vkBindImageMemory(canvas->device, canvas->image, canvas->memory, 0));
  const VkImageViewCreateInfo view = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                      .image = canvas->image, .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                      .format = kFormat,
                                      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  VK_CHECK(vkCreateImageView(canvas->device, &view, NULL, &canvas->view));
}

static void create_pass(Canvas* canvas) {
  const VkAttachmentDescription attachment = {.format = kFormat,
                                              .samples = VK_SAMPLE_COUNT_1_BIT,
                                              .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                              .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                              .finalLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
  const VkAttachmentReference color = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
  const VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &color};
  const VkPipelineStageFlags stages =
      VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  const VkAccessFlags write = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT;
  const VkSubpassDependency dependencies[] = {
      {VK_SUBPASS_EXTERNAL, 0, stages, VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, write, write},
      {0, VK_SUBPASS_EXTERNAL, VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, stages, write,
       VK_ACCESS_TRANSFER_READ_BIT}};
  const VkRenderPassCreateInfo pass = {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                       NULL,
                                       0,
                                       1,
                                       &attachment,
                                       1,
                                       &subpass,
                                       2,
                                       dependencies};
  VK_CHECK(vkCreateRenderPass(canvas->device, &pass, NULL, &canvas->pass));
  const VkFramebufferCreateInfo framebuffer = {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                               NULL,
                                               0,
                                               canvas->pass,
                                               1,
                                               &canvas->view,
                                               kCanvasSize,
                                               kCanvasSize,
                                               1};
  VK_CHECK(vkCreateFramebuffer(canvas->device, &framebuffer, NULL, &canvas->framebuffer));
}

void canvas_create_device(Canvas* canvas, VkPhysicalDevice physical_device,
                          const VkPhysicalDeviceFeatures* features,
                          const VkPhysicalDeviceVulkan12Features* features12,
                          const char* const* extensions, uint32_t extension_count) {
  canvas->physical_device = physical_device;
  VkQueueFamilyProperties families[16];
  uint32_t count = 16;
  vkGetPhysicalDeviceQueueFamilyProperties(physical_device, &count, families);
  while (canvas->queue_family + 1 < count &&
         !(families[canvas->queue_family].queueFlags & VK_QUEUE_GRAPHICS_BIT))
    ++canvas->queue_family;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, canvas->queue_family, 1, &priority};
  const VkDeviceCreateInfo device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     features12,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue,
                                     .enabledExtensionCount = extension_count,
                                     .ppEnabledExtensionNames = extensions,
                                     .pEnabledFeatures = features};
  VK_CHECK(vkCreateDevice(physical_device, &device, NULL, &canvas->device));
  vkGetDeviceQueue(canvas->device, canvas->queue_family, 0, &canvas->queue);

  const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = canvas->queue_family};
  VK_CHECK(vkCreateCommandPool(canvas->device, &pool, NULL, &canvas->pool));
  const VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = canvas->pool,
                                                .commandBufferCount = 1};
  VK_CHECK(vkAllocateCommandBuffers(canvas->device, &commands, &canvas->commands));
  const VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  VK_CHECK(vkCreateSemaphore(canvas->device, &semaphore, NULL, &canvas->timeline));
  create_image(canvas);
  create_pass(canvas);
}

static VkPipelineShaderStageCreateInfo load_shader(const Canvas* canvas, const char* path,
                                                   VkShaderStageFlagBits stage) {
  FILE* file = fopen(path, "rb");
  if (file == NULL || fseek(file, 0, SEEK_END) != 0) fail_on_file(path);
  const size_t size = ftell(file);
  uint32_t* code = malloc(size);
  if (code == NULL || fseek(file, 0, SEEK_SET) != 0 || fread(code, 1, size, file) != size)
    fail_on_file(path);
  fclose(file);
  const VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = size, .pCode = code};
  VkPipelineShaderStageCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                          .stage = stage, .pName = "main"};
  VK_CHECK(vkCreateShaderModule(canvas->device, &module, NULL, &info.module));
  free(code);
  return info;
}

void canvas_create_pipeline(Canvas* canvas, const VkDescriptorSetLayout* sets, uint32_t set_count,
                            const char* fragment_shader) {
  const VkPushConstantRange constant = {VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof(uint32_t)};
  const VkPipelineLayoutCreateInfo layout = {
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, set_count, sets, 1, &constant};
  VK_CHECK(vkCreatePipelineLayout(canvas->device, &layout, NULL, &canvas->layout));
  const VkPipelineShaderStageCreateInfo stages[] = {
      load_shader(canvas, SHADER_DIR "/canvas.vert.spv", VK_SHADER_STAGE_VERTEX_BIT),
      load_shader(canvas, fragment_shader, VK_SHADER_STAGE_FRAGMENT_BIT)};
  const VkGraphicsPipelineCreateInfo pipeline = {
      VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
      .stageCount = 2,
      .pStages = stages,
      .pVertexInputState =
          &(VkPipelineVertexInputStateCreateInfo){
              VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO},
      .pInputAssemblyState =
          &(VkPipelineInputAssemblyStateCreateInfo){
              VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
              .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
      .pViewportState =
          &(VkPipelineViewportStateCreateInfo){
              VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1,
              .pViewports = &(VkViewport){0, 0, kCanvasSize, kCanvasSize, 0, 1}, .scissorCount = 1},
      .pRasterizationState =
          &(VkPipelineRasterizationStateCreateInfo){
              VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1},
      .pMultisampleState =
          &(VkPipelineMultisampleStateCreateInfo){
              VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
              .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
      .pColorBlendState =
          &(VkPipelineColorBlendStateCreateInfo){
              VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1,
              .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 0xf}},
      .pDynamicState =
          &(VkPipelineDynamicStateCreateInfo){
              VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, .dynamicStateCount = 1,
              .pDynamicStates = &(VkDynamicState){VK_DYNAMIC_STATE_SCISSOR}},
      .layout = canvas->layout,
      .renderPass = canvas->pass};
  VK_CHECK(vkCreateGraphicsPipelines(canvas->device, VK_NULL_HANDLE, 1, &pipeline, NULL,
                                     &canvas->pipeline));
  for (int i = 0; i < 2; ++i) vkDestroyShaderModule(canvas->device, stages[i].module, NULL);
}

void canvas_destroy(Canvas* canvas) {
  vkDestroyPipeline(canvas->device, canvas->pipeline, NULL);
  vkDestroyPipelineLayout(canvas->device, canvas->layout, NULL);
  vkDestroyFramebuffer(canvas->device, canvas->framebuffer, NULL);
  vkDestroyRenderPass(canvas->device, canvas->pass, NULL);
  vkDestroyImageView(canvas->device, canvas->view, NULL);
  vkDestroyImage(canvas->device, canvas->image, NULL);
  vkFreeMemory(canvas->device, canvas->memory, NULL);
  vkDestroySemaphore(canvas->device, canvas->timeline, NULL);
  vkDestroyCommandPool(canvas->device, canvas->pool, NULL);
  vkDestroyDevice(canvas->device, NULL);
  vkDestroyInstance(canvas->instance, NULL);
}

VkCommandBuffer canvas_begin(Canvas* canvas) {
  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VK_CHECK(vkResetCommandPool(canvas->device, canvas->pool, 0));
  VK_CHECK(vkBeginCommandBuffer(canvas->commands, &begin));
  return canvas->commands;
}

void canvas_begin_pass(const Canvas* canvas, VkCommandBuffer commands, VkSubpassContents contents) {
  const VkRenderPassBeginInfo begin = {
      VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, .renderPass = canvas->pass,
      .framebuffer = canvas->framebuffer, .renderArea = {{0, 0}, {kCanvasSize, kCanvasSize}}};
  vkCmdBeginRenderPass(commands, &begin, contents);
}

void canvas_draw_rows(const Canvas* canvas, VkCommandBuffer commands, const VkDescriptorSet* sets,
                      uint32_t set_count, uint32_t constant, uint32_t top, uint32_t rows) {
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, canvas->pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, canvas->layout, 0, set_count,
                          sets, 0, NULL);
  vkCmdPushConstants(commands, canvas->layout, VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof constant,
                     &constant);
  vkCmdSetScissor(commands, 0, 1, &(VkRect2D){{0, (int32_t)top}, {kCanvasSize, rows}});
  vkCmdDraw(commands, 3, 1, 0, 0);
}

void canvas_draw(const Canvas* canvas, VkCommandBuffer commands, VkDescriptorSet set,
                 uint32_t constant) {
  canvas_begin_pass(canvas, commands, VK_SUBPASS_CONTENTS_INLINE);
  canvas_draw_rows(canvas, commands, &set, 1, constant, 0, kCanvasSize);
  vkCmdEndRenderPass(commands);
}

void canvas_submit_and_wait(Canvas* canvas) {
  VK_CHECK(vkEndCommandBuffer(canvas->commands));
  const uint64_t value = canvas->next_value++;
  const VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                .signalSemaphoreValueCount = 1,
                                                .pSignalSemaphoreValues = &value};
  const VkSubmitInfo submit = {
      VK_STRUCTURE_TYPE_SUBMIT_INFO, &values,
      .commandBufferCount = 1,       .pCommandBuffers = &canvas->commands,
      .signalSemaphoreCount = 1,     .pSignalSemaphores = &canvas->timeline};
  VK_CHECK(vkQueueSubmit(canvas->queue, 1, &submit, VK_NULL_HANDLE));
  VK_CHECK(vkQueueWaitIdle(canvas->queue));
}

void canvas_save_ppm(Canvas* canvas, const char* path) {
  const size_t pixels = (size_t)kCanvasSize * kCanvasSize;
  const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = pixels * 4,
                                   .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkBuffer buffer;
  VK_CHECK(vkCreateBuffer(canvas->device, &info, NULL, &buffer));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(canvas->device, buffer, &needs);
  VkDeviceMemory memory = allocate(
      canvas, needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  VK_CHECK(vkBindBufferMemory(canvas->device, buffer, memory, 0));

  VkCommandBuffer commands = canvas_begin(canvas);
  const VkBufferImageCopy copy = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                  .imageExtent = kExtent};
  vkCmdCopyImageToBuffer(commands, canvas->image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, buffer, 1,
                         &copy);
  const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                   VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &to_host, 0, NULL, 0, NULL);
  canvas_submit_and_wait(canvas);

  void* rgba;
  VK_CHECK(vkMapMemory(canvas->device, memory, 0, VK_WHOLE_SIZE, 0, &rgba));
  FILE* file = fopen(path, "wb");
  if (file == NULL) fail_on_file(path);
  fprintf(file, "P6\n%d %d\n255\n", kCanvasSize, kCanvasSize);
  for (size_t i = 0; i < pixels; ++i) fwrite((const char*)rgba + i * 4, 1, 3, file);
  if (ferror(file) || fclose(file) != 0) fail_on_file(path);
  vkDestroyBuffer(canvas->device, buffer, NULL);
  vkFreeMemory(canvas->device, memory, NULL);
}
