// What the viewer draws: triangles in world space, y up, whose maps are layers of page files.
#ifndef TESSERA_TOOLS_VIEW_SCENE_H_
#define TESSERA_TOOLS_VIEW_SCENE_H_

#include <array>
#include <cstdint>
#include <glm/vec3.hpp>
#include <glm/vec4.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/view/shaders/interface.inc"

namespace tessera::view {

// As the vertex shader reads it.
struct Vertex {
  glm::vec3 position{};
  float u = 0;
  glm::vec3 normal{};  // Zero: that of the triangle.
  float v = 0;
};

// As the fragment shader reads them.
struct Factors {
  glm::vec4 color{1};
  glm::vec3 emission{0};
  float normal_scale = 1;
  float roughness = 1;
  float metalness = 0;
  float occlusion_strength = 1;
  float alpha_cutoff = 0.5F;
  uint32_t shading = VIEW_SHADING_LIT;
  uint32_t alpha = VIEW_ALPHA_IGNORED;
};

struct Map {
  uint32_t file = 0;  // In Scene::files.
  uint32_t layer = 0;
};

struct Material {
  Factors factors;
  std::array<std::optional<Map>, VIEW_MAPS> maps;
};

struct Draw {
  uint32_t first_index = 0;
  uint32_t index_count = 0;
  uint32_t material = 0;
  glm::vec3 middle{};  // Orders transparent draws.
};

enum class Shape : uint8_t { kPlane, kGlobe, kModel };

// It lies around the origin, and reaches from -1 to 1 along its longest axis.
struct Scene {
  Shape shape = Shape::kModel;
  glm::vec3 half_size{1};
  std::vector<std::string> files;
  std::vector<std::shared_ptr<const void>> holds;  // They keep baked images in the cache.
  std::vector<Material> materials;
  std::vector<Vertex> vertices;
  std::vector<uint32_t> indices;
  std::vector<Draw> draws;
};

}  // namespace tessera::view

#endif  // TESSERA_TOOLS_VIEW_SCENE_H_
