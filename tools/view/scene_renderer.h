#ifndef TESSERA_TOOLS_VIEW_SCENE_RENDERER_H_
#define TESSERA_TOOLS_VIEW_SCENE_RENDERER_H_

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "common/vulkan/descriptor_set.h"
#include "tools/gpu/drawing.h"
#include "tools/view/camera.h"
#include "tools/view/scene.h"

namespace tessera::view {

enum class Filter : uint8_t { kBilinear, kTrilinear, kAnisotropic };

struct Style {
  Filter filter = Filter::kAnisotropic;
  float bias = 0;
  uint32_t debug = VIEW_DEBUG_OFF;
};

// Opens a scene's page files and draws it. The canvas's first image is the picture, in sRGB bytes;
// with `evidence`, the images that shaders/interface.inc describes follow it.
class SceneRenderer {
 public:
  static Result<std::unique_ptr<SceneRenderer>> Create(GpuContext& gpu, Client& client,
                                                       const Scene& scene, VkExtent2D size,
                                                       bool evidence);

  const Canvas& canvas() const { return canvas_; }
  // No frame may be in flight.
  Status Resize(VkExtent2D size);

  void Record(VkCommandBuffer commands, const Frame& frame, const Viewpoint& viewpoint,
              const Style& style);

 private:
  SceneRenderer(GpuContext& gpu, const Scene& scene, bool evidence)
      : gpu_(gpu), scene_(scene), evidence_(evidence), draws_(scene.draws) {}
  Status Upload(Client& client);
  Status CreatePipelines(const Client& client);
  uint32_t AlphaOf(const Draw& draw) const { return scene_.materials[draw.material].factors.alpha; }

  GpuContext& gpu_;
  const Scene& scene_;
  bool evidence_;
  std::vector<Draw> draws_;
  Buffer vertices_;
  Buffer indices_;
  Buffer materials_;
  Owned<VkDescriptorSetLayout> set_layout_;
  DescriptorSet set_;
  Owned<VkPipelineLayout> layout_;
  Canvas canvas_;
  std::array<Owned<VkPipeline>, VIEW_ALPHA_KEPT + 1> pipelines_;  // By how they treat alpha.
};

}  // namespace tessera::view

#endif  // TESSERA_TOOLS_VIEW_SCENE_RENDERER_H_
