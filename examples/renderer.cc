// A minimal renderer. It draws a page file until its pages have streamed in, and saves the picture.
#include <tessera/tessera.h>

#include <cstdio>
#include <cstdlib>

#include "canvas.h"

namespace {

void Check(const tessera::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "renderer: %s\n", status.message().c_str());
  std::exit(1);
}

template <typename T>
T Check(tessera::Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: renderer FILE.tsr OUT.ppm\n");
    return 2;
  }
  Canvas canvas = canvas_create_instance();
  VkPhysicalDeviceFeatures features{};
  VkPhysicalDeviceVulkan12Features features12{};
  features12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;

  auto* gpu = Check(tessera::ChoosePhysicalDevice(vkGetInstanceProcAddr, canvas.instance));
  tessera::EnableRequiredFeatures(features, features12);
  const auto extensions = tessera::RequiredDeviceExtensions();
  canvas_create_device(&canvas, gpu, &features, &features12, extensions.data(), extensions.size());

  auto client = Check(tessera::Client::Connect(
      {.vulkan = {vkGetInstanceProcAddr, canvas.instance, gpu, canvas.device, canvas.queue_family},
       .without_daemon = tessera::WithoutDaemon::kStartOne}));
  const tessera::Texture texture = Check(client->OpenTexture(argv[1]));
  VkDescriptorSetLayout set_layout = client->descriptor_set_layout();
  canvas_create_pipeline(&canvas, &set_layout, 1, SHADER_DIR "/textured.frag.spv");

  bool sharp = false;
  for (int frames = 0; !sharp && frames < 10'000; ++frames) {
    VkCommandBuffer commands = canvas_begin(&canvas);
    const tessera::Frame frame = Check(client->BeginFrame(commands));
    canvas_draw(&canvas, commands, frame.descriptor_set, texture.index);
    Check(client->EndFrame(commands, canvas.timeline, canvas.next_value));
    canvas_submit_and_wait(&canvas);
    const tessera::FrameReport report = client->stats().last_frame;
    sharp = report.frame > 0 && !report.degraded;
  }

  canvas_save_ppm(&canvas, argv[2]);
  client.reset();
  canvas_destroy(&canvas);
  if (!sharp) std::fprintf(stderr, "renderer: the picture did not reach full detail\n");
  return sharp ? 0 : 1;
}
