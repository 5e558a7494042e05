// Renders a page file, or a texture that another process has published, with the C API. It draws
// exact frames, as a film renderer would: the picture is saved only when no page was missing.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tessera/tessera_c.h>

#include "canvas.h"

static void check(TesseraStatus status) {
  if (status == TESSERA_OK) return;
  fprintf(stderr, "c_renderer: %s\n", tessera_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  const bool named = argc == 4 && strcmp(argv[1], "--name") == 0;
  if (argc != 3 && !named) {
    fprintf(stderr, "usage: c_renderer (FILE.tsr | --name NAME) OUT.ppm\n");
    return 2;
  }
  Canvas canvas = canvas_create_instance();
  VkPhysicalDevice gpu;
  check(tessera_choose_physical_device(vkGetInstanceProcAddr, canvas.instance, NULL, &gpu));
  VkPhysicalDeviceFeatures features = {0};
  VkPhysicalDeviceVulkan12Features features12 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  tessera_enable_required_features(&features, &features12);
  uint32_t extension_count;
  const char* const* extensions = tessera_required_device_extensions(&extension_count);
  canvas_create_device(&canvas, gpu, &features, &features12, extensions, extension_count);

  const TesseraClientOptions options = {
      .vulkan = {vkGetInstanceProcAddr, canvas.instance, gpu, canvas.device, canvas.queue_family},
      .without_daemon = TESSERA_WITHOUT_DAEMON_START_ONE};
  TesseraClient* client;
  check(tessera_connect(&options, &client));
  TesseraTexture texture;
  check(named ? tessera_open_named(client, argv[2], &texture)
              : tessera_open_texture(client, argv[1], &texture));
  VkDescriptorSetLayout set_layout = tessera_descriptor_set_layout(client);
  canvas_create_pipeline(&canvas, &set_layout, 1, SHADER_DIR "/textured.frag.spv");

  for (bool exact = false; !exact;) {
    VkCommandBuffer commands = canvas_begin(&canvas);
    TesseraFrame frame;
    check(tessera_begin_frame(client, commands, TESSERA_FEEDBACK_EXACT, &frame));
    canvas_draw(&canvas, commands, frame.descriptor_set, texture.index);
    check(tessera_end_frame(client, commands, canvas.timeline, canvas.next_value));
    canvas_submit_and_wait(&canvas);
    check(tessera_finish_exact_frame(client, 60000, &exact));
  }

  canvas_save_ppm(&canvas, argv[argc - 1]);
  tessera_disconnect(client);
  canvas_destroy(&canvas);
  return 0;
}
