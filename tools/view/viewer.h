#ifndef TESSERA_TOOLS_VIEW_VIEWER_H_
#define TESSERA_TOOLS_VIEW_VIEWER_H_

#include <cstdint>
#include <string>

#include "tools/view/scene_renderer.h"

namespace tessera::view {

struct ViewOptions {
  DaemonAddress daemon;
  std::string label = "tessera-view";
  std::string title;
  bool headless = false;
  VkExtent2D size{};
  CameraKind camera = CameraKind::kFlat;
  Style style;
  uint32_t frames = 0;  // 0: until the window closes.
  uint32_t frames_in_flight = 2;
  uint32_t fade_ms = 0;
  bool exact = false;
  bool verify = false;
  std::string screenshot;
  double hold_seconds = 0;
};

struct ViewReport {
  std::string device;
  VkExtent2D size{};
  uint64_t frames = 0;
  double seconds = 0;           // That those took.
  uint64_t resting_frames = 0;  // Drawn after them, for the last view's pages to arrive.
  uint64_t checked_pixels = 0;
  uint64_t wrong_pixels = 0;
  uint64_t coarse_pixels = 0;  // In the last frame.
  ClientStats stats;
};

// Draws a scene from the daemon at options.daemon until the frames are done, the window closes, or
// SIGINT or SIGTERM comes.
Result<ViewReport> View(const Scene& scene, const ViewOptions& options);

}  // namespace tessera::view

#endif  // TESSERA_TOOLS_VIEW_VIEWER_H_
