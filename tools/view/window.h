#ifndef TESSERA_TOOLS_VIEW_WINDOW_H_
#define TESSERA_TOOLS_VIEW_WINDOW_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/gpu/drawing.h"
#include "tools/view/camera.h"

struct GLFWwindow;

namespace tessera::view {

// A window, its input and its swapchain. It brings the GPU context, which has to outlive the
// surface.
class Window {
 public:
  struct Input {
    float seconds = 0;  // Since the last call.
    Steering steering;
    std::optional<uint32_t> debug;  // A VIEW_DEBUG_ value.
    bool toggle_path = false;
    bool close = false;
  };

  static Result<std::unique_ptr<Window>> Open(const std::string& title, VkExtent2D size,
                                              const DaemonAddress& daemon,
                                              Device::Options device_options);
  ~Window();

  GpuContext& gpu() { return *gpu_; }
  // Waits while the window is minimised.
  Input Poll();
  VkExtent2D size() const;

  // Submits the context's commands, and shows the canvas's picture after them.
  Result<uint64_t> SubmitAndShow(VkCommandBuffer commands, const Canvas& canvas);

 private:
  Window() = default;
  Status CreateSwapchain();
  Result<std::optional<uint32_t>> Acquire();

  GLFWwindow* window_ = nullptr;
  Input input_;
  glm::dvec2 cursor_{};
  double polled_at_ = 0;

  std::unique_ptr<GpuContext> gpu_;
  VkSurfaceKHR surface_ = VK_NULL_HANDLE;
  Owned<VkSwapchainKHR> swapchain_;
  VkExtent2D extent_{};
  bool stale_ = true;
  std::vector<VkImage> images_;
  std::vector<Owned<VkSemaphore>> drawn_;  // For each image.
  Owned<VkFence> acquired_;
};

}  // namespace tessera::view

#endif  // TESSERA_TOOLS_VIEW_WINDOW_H_
