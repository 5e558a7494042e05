// The Vulkan that any renderer has already: a device, and a picture to draw a triangle on. Nothing
// here is Tessera's. A failure ends the program.
#ifndef TESSERA_EXAMPLES_CANVAS_H_
#define TESSERA_EXAMPLES_CANVAS_H_

#ifdef CANVAS_USES_VOLK
#include <volk.h>
#else
#include <vulkan/vulkan_core.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum { kCanvasSize = 512 };

typedef struct Canvas {
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  uint32_t queue_family;
  VkQueue queue;
  VkCommandPool pool;
  VkCommandBuffer commands;
  VkSemaphore timeline;
  uint64_t next_value;  // What the next submission signals.
  VkImage image;
  VkDeviceMemory memory;
  VkImageView view;
  VkRenderPass pass;
  VkFramebuffer framebuffer;
  VkPipelineLayout layout;
  VkPipeline pipeline;
} Canvas;

void canvas_check(VkResult result, const char* what);
#define VK_CHECK(call) canvas_check(call, #call)

// These three in this order, and then any number of frames.
Canvas canvas_create_instance(void);
void canvas_create_device(Canvas* canvas, VkPhysicalDevice physical_device,
                          const VkPhysicalDeviceFeatures* features,
                          const VkPhysicalDeviceVulkan12Features* features12,
                          const char* const* extensions, uint32_t extension_count);
// `fragment_shader` is a file of SPIR-V. It gets `uv`, and one uint as a push constant.
void canvas_create_pipeline(Canvas* canvas, const VkDescriptorSetLayout* sets, uint32_t set_count,
                            const char* fragment_shader);
void canvas_destroy(Canvas* canvas);

uint32_t canvas_memory_type(const Canvas* canvas, uint32_t allowed, VkMemoryPropertyFlags flags);

// A frame: begin, draw, submit.
VkCommandBuffer canvas_begin(Canvas* canvas);
void canvas_begin_pass(const Canvas* canvas, VkCommandBuffer commands, VkSubpassContents contents);
// Inside the pass.
void canvas_draw_rows(const Canvas* canvas, VkCommandBuffer commands, const VkDescriptorSet* sets,
                      uint32_t set_count, uint32_t constant, uint32_t top, uint32_t rows);
// The whole pass.
void canvas_draw(const Canvas* canvas, VkCommandBuffer commands, VkDescriptorSet set,
                 uint32_t constant);
void canvas_submit_and_wait(Canvas* canvas);

void canvas_save_ppm(Canvas* canvas, const char* path);

#ifdef __cplusplus
}
#endif

#endif  // TESSERA_EXAMPLES_CANVAS_H_
