#ifndef TESSERA_TOOLS_VIEW_GLTF_MATERIALS_H_
#define TESSERA_TOOLS_VIEW_GLTF_MATERIALS_H_

#include <cstdint>
#include <glm/mat3x3.hpp>
#include <map>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "tools/view/scene.h"

namespace tinygltf {
class Model;
struct Material;
}  // namespace tinygltf

namespace tessera::view {

// The item that a file's index names.
template <typename Item>
Result<const Item*> ItemAt(const std::vector<Item>& items, int index, const char* kind) {
  if (index >= 0 && static_cast<size_t>(index) < items.size()) return &items[index];
  return InvalidArgumentError("there is no " + std::string(kind) + " " + std::to_string(index));
}

// Adds a model's materials to a scene as they are needed. Those of a material's images that have
// one size and wrap mode are baked as layers of one page file, and so share a lookup.
class GltfMaterials {
 public:
  // Where a material's maps lie on a mesh.
  struct Mapping {
    int set = 0;  // n of TEXCOORD_n.
    glm::mat3 transform{1};

    bool operator==(const Mapping&) const = default;
  };
  struct Added {
    uint32_t material = 0;  // In Scene::materials.
    Mapping mapping;
  };

  // The model's images hold their files' bytes, undecoded.
  GltfMaterials(const tinygltf::Model& model, Scene& scene) : model_(model), scene_(scene) {}

  // -1 is glTF's default material.
  Result<Added> Get(int index);

 private:
  struct Group;

  Result<Added> Add(const tinygltf::Material& source);
  Result<Map> Join(std::vector<Group>& groups, int texture_index, uint32_t map,
                   const Factors& factors) const;
  Result<uint32_t> Bake(const Group& group, float alpha_cutoff);

  const tinygltf::Model& model_;
  Scene& scene_;
  std::map<int, Added> added_;
  std::map<std::vector<std::string>, uint32_t> baked_;
};

}  // namespace tessera::view

#endif  // TESSERA_TOOLS_VIEW_GLTF_MATERIALS_H_
