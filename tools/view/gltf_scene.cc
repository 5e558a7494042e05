#include "tools/view/gltf_scene.h"

#include <tiny_gltf.h>

#include <algorithm>
#include <cstring>
#include <glm/ext/matrix_transform.hpp>
#include <glm/gtc/quaternion.hpp>
#include <glm/gtc/type_ptr.hpp>
#include <limits>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "tools/view/gltf_materials.h"

namespace tessera::view {
namespace {

using Elements = std::vector<glm::dvec3>;

constexpr std::array kExtensions = {"KHR_materials_unlit", "KHR_mesh_quantization",
                                    "KHR_texture_transform"};
constexpr size_t kMostElements = size_t{1} << 27;

// Images stay as their files are, for the baker to decode.
bool KeepImage(tinygltf::Image* image, int /*index*/, std::string* /*error*/,
               std::string* /*warning*/, int /*width*/, int /*height*/, const unsigned char* bytes,
               int size, void* model) {
  if (image->bufferView >= 0) {
    const auto& loaded = *static_cast<const tinygltf::Model*>(model);
    const tinygltf::BufferView& view = loaded.bufferViews[image->bufferView];
    const size_t available = loaded.buffers[view.buffer].data.size();
    if (view.byteOffset > available || view.byteLength > available - view.byteOffset) return true;
  }
  image->image.assign(bytes, bytes + size);
  return true;
}

Status Parse(const std::string& path, tinygltf::Model& model) {
  tinygltf::TinyGLTF parser;
  parser.SetImageLoader(KeepImage, &model);
  std::string error;
  std::string warning;
  if (absl::EndsWithIgnoreCase(path, ".glb")
          ? !parser.LoadBinaryFromFile(&model, &error, &warning, path)
          : !parser.LoadASCIIFromFile(&model, &error, &warning, path))
    return InvalidArgumentError(
        absl::StrReplaceAll(absl::StripAsciiWhitespace(error), {{"\n", "; "}}));
  for (const std::string& extension : model.extensionsRequired) {
    if (std::ranges::find(kExtensions, extension) == kExtensions.end())
      return UnimplementedError("it needs " + extension + ", which the viewer lacks");
  }
  return OkStatus();
}

template <typename Number>
double Load(const unsigned char* bytes, bool normalized) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return normalized
             ? std::max(static_cast<double>(number) / std::numeric_limits<Number>::max(), -1.0)
             : number;
}

// Of an accessor, or of one half of its sparse part.
struct Stored {
  int view;
  size_t offset;
  size_t count;
  int component_type;
  int components;
  bool normalized;
};

Result<Elements> ReadStored(const tinygltf::Model& model, const Stored& stored) {
  ASSIGN_OR_RETURN(const tinygltf::BufferView* view,
                   ItemAt(model.bufferViews, stored.view, "buffer view"));
  ASSIGN_OR_RETURN(const tinygltf::Buffer* buffer, ItemAt(model.buffers, view->buffer, "buffer"));
  double (*load)(const unsigned char*, bool) = nullptr;
  switch (stored.component_type) {
    case TINYGLTF_COMPONENT_TYPE_BYTE:
      load = Load<int8_t>;
      break;
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_BYTE:
      load = Load<uint8_t>;
      break;
    case TINYGLTF_COMPONENT_TYPE_SHORT:
      load = Load<int16_t>;
      break;
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT:
      load = Load<uint16_t>;
      break;
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT:
      load = Load<uint32_t>;
      break;
    case TINYGLTF_COMPONENT_TYPE_FLOAT:
      load = Load<float>;
      break;
    default:
      return InvalidArgumentError("an accessor has an unknown component type");
  }
  const size_t width = tinygltf::GetComponentSizeInBytes(stored.component_type);
  const size_t stride = view->byteStride != 0 ? view->byteStride : width * stored.components;
  const size_t size = buffer->data.size();
  if (view->byteOffset > size || view->byteLength > size - view->byteOffset ||
      stored.offset > size || stored.count == 0 || stored.count > size ||
      stored.offset + (stored.count - 1) * stride + width * stored.components > view->byteLength)
    return InvalidArgumentError("an accessor reaches outside its buffer");
  Elements elements(stored.count);
  const unsigned char* first = &buffer->data[view->byteOffset + stored.offset];
  for (size_t i = 0; i < stored.count; ++i) {
    for (int c = 0; c < stored.components; ++c)
      elements[i][c] = load(first + i * stride + c * width, stored.normalized);
  }
  return elements;
}

Result<Elements> ReadAccessor(const tinygltf::Model& model, int index, int components) {
  ASSIGN_OR_RETURN(const tinygltf::Accessor* accessor, ItemAt(model.accessors, index, "accessor"));
  if (tinygltf::GetNumComponentsInType(accessor->type) != components ||
      accessor->count > kMostElements)
    return InvalidArgumentError(absl::StrCat("accessor ", index, " has the wrong type or count"));
  Elements elements;
  if (accessor->bufferView >= 0) {
    ASSIGN_OR_RETURN(
        elements, ReadStored(model, {accessor->bufferView, accessor->byteOffset, accessor->count,
                                     accessor->componentType, components, accessor->normalized}));
  }
  elements.resize(accessor->count);
  const auto& sparse = accessor->sparse;
  if (!sparse.isSparse) return elements;
  const auto count = static_cast<size_t>(sparse.count);
  ASSIGN_OR_RETURN(
      const Elements places,
      ReadStored(model, {sparse.indices.bufferView, static_cast<size_t>(sparse.indices.byteOffset),
                         count, sparse.indices.componentType, 1, false}));
  ASSIGN_OR_RETURN(
      const Elements values,
      ReadStored(model, {sparse.values.bufferView, static_cast<size_t>(sparse.values.byteOffset),
                         count, accessor->componentType, components, accessor->normalized}));
  for (size_t i = 0; i < count; ++i) {
    if (!(places[i].x >= 0 && places[i].x < elements.size()))
      return InvalidArgumentError(
          absl::StrCat("accessor ", index, " replaces an element that it lacks"));
    elements[static_cast<size_t>(places[i].x)] = values[i];
  }
  return elements;
}

glm::dmat4 TransformOf(const tinygltf::Node& node) {
  if (node.matrix.size() == 16) return glm::make_mat4(node.matrix.data());
  glm::dmat4 matrix(1);
  if (node.translation.size() == 3)
    matrix = glm::translate(matrix, glm::make_vec3(node.translation.data()));
  if (const std::vector<double>& q = node.rotation; q.size() == 4)
    matrix *= glm::mat4_cast(glm::dquat(q[3], q[0], q[1], q[2]));
  return node.scale.size() == 3 ? glm::scale(matrix, glm::make_vec3(node.scale.data())) : matrix;
}

class Builder {
 public:
  explicit Builder(const tinygltf::Model& model) : model_(model), materials_(model, scene_) {}

  Result<Scene> Build();

 private:
  Result<Elements> Attribute(const tinygltf::Primitive& primitive, const std::string& name,
                             int components) const;
  Status AddTriangles(const tinygltf::Primitive& primitive, size_t vertex_count);
  Status AddPrimitive(const tinygltf::Primitive& primitive, const glm::dmat4& to_world);
  Status Normalize();

  const tinygltf::Model& model_;
  Scene scene_;
  GltfMaterials materials_;
  Elements positions_;  // Doubles, because a model may lie far from its origin.
};

// Empty if the primitive has none.
Result<Elements> Builder::Attribute(const tinygltf::Primitive& primitive, const std::string& name,
                                    int components) const {
  const auto found = primitive.attributes.find(name);
  if (found == primitive.attributes.end()) return Elements();
  return ReadAccessor(model_, found->second, components);
}

// Their winding does not matter, since both sides are drawn.
Status Builder::AddTriangles(const tinygltf::Primitive& primitive, size_t vertex_count) {
  std::vector<uint32_t> corners;
  if (primitive.indices < 0) {
    corners.resize(vertex_count);
    std::iota(corners.begin(), corners.end(), 0);
  } else {
    ASSIGN_OR_RETURN(const Elements indices, ReadAccessor(model_, primitive.indices, 1));
    for (const glm::dvec3& index : indices) {
      if (!(index.x >= 0 && index.x < vertex_count))
        return InvalidArgumentError("a triangle names a vertex that its mesh lacks");
      corners.push_back(static_cast<uint32_t>(index.x));
    }
  }
  const size_t stride = primitive.mode == TINYGLTF_MODE_TRIANGLES ? 3 : 1;
  for (size_t i = 0; i + 2 < corners.size(); i += stride) {
    for (const size_t corner : {primitive.mode == TINYGLTF_MODE_TRIANGLE_FAN ? 0 : i, i + 1, i + 2})
      scene_.indices.push_back(scene_.vertices.size() + corners[corner]);
  }
  return OkStatus();
}

Status Builder::AddPrimitive(const tinygltf::Primitive& primitive, const glm::dmat4& to_world) {
  ASSIGN_OR_RETURN(const Elements positions, Attribute(primitive, "POSITION", 3));
  const auto first_index = static_cast<uint32_t>(scene_.indices.size());
  if (primitive.mode >= TINYGLTF_MODE_TRIANGLES && !positions.empty())
    RETURN_IF_ERROR(AddTriangles(primitive, positions.size()));
  if (scene_.indices.size() == first_index) return OkStatus();
  ASSIGN_OR_RETURN(const GltfMaterials::Added material, materials_.Get(primitive.material));
  ASSIGN_OR_RETURN(Elements normals, Attribute(primitive, "NORMAL", 3));
  ASSIGN_OR_RETURN(Elements uvs,
                   Attribute(primitive, absl::StrCat("TEXCOORD_", material.mapping.set), 2));
  normals.resize(positions.size());
  uvs.resize(positions.size());
  const glm::dmat3 normal_to_world = glm::transpose(glm::inverse(glm::dmat3(to_world)));
  for (size_t i = 0; i < positions.size(); ++i) {
    const glm::vec3 normal = glm::normalize(normal_to_world * normals[i]);
    const glm::vec3 uv = material.mapping.transform * glm::vec3(uvs[i].x, uvs[i].y, 1);
    positions_.emplace_back(to_world * glm::dvec4(positions[i], 1));
    scene_.vertices.push_back({{}, uv.x, std::isfinite(normal.x) ? normal : glm::vec3(), uv.y});
  }
  scene_.draws.push_back(
      {first_index, static_cast<uint32_t>(scene_.indices.size() - first_index), material.material});
  return OkStatus();
}

Status Builder::Normalize() {
  if (scene_.draws.empty()) return InvalidArgumentError("its scene has no triangles");
  glm::dvec3 low = positions_[0];
  glm::dvec3 high = low;
  for (const glm::dvec3& position : positions_) {
    if (!std::isfinite(position.x + position.y + position.z))
      return InvalidArgumentError("a vertex has no finite position");
    low = glm::min(low, position);
    high = glm::max(high, position);
  }
  const glm::dvec3 half = (high - low) / 2.0;
  const double scale = 1 / std::max({half.x, half.y, half.z, 1e-30});
  scene_.half_size = half * scale;
  for (size_t i = 0; i < positions_.size(); ++i)
    scene_.vertices[i].position = (positions_[i] - low - half) * scale;
  for (Draw& draw : scene_.draws) {
    for (const uint32_t index :
         std::span(scene_.indices).subspan(draw.first_index, draw.index_count))
      draw.middle += scene_.vertices[index].position / static_cast<float>(draw.index_count);
  }
  return OkStatus();
}

Result<Scene> Builder::Build() {
  ASSIGN_OR_RETURN(const tinygltf::Scene* roots,
                   ItemAt(model_.scenes, std::max(model_.defaultScene, 0), "scene"));
  std::vector<std::pair<int, glm::dmat4>> waiting;
  waiting.reserve(model_.nodes.size());
  for (const int node : roots->nodes) waiting.emplace_back(node, glm::dmat4(1));
  std::vector<bool> seen(model_.nodes.size());
  for (size_t next = 0; next < waiting.size(); ++next) {
    const auto [index, parent] = waiting[next];
    ASSIGN_OR_RETURN(const tinygltf::Node* node, ItemAt(model_.nodes, index, "node"));
    if (seen[index])
      return InvalidArgumentError(
          absl::StrCat("node ", index, " has two parents or is its own ancestor"));
    seen[index] = true;
    const glm::dmat4 to_world = parent * TransformOf(*node);
    for (const int child : node->children) waiting.emplace_back(child, to_world);
    if (node->mesh < 0) continue;
    ASSIGN_OR_RETURN(const tinygltf::Mesh* mesh, ItemAt(model_.meshes, node->mesh, "mesh"));
    for (const tinygltf::Primitive& primitive : mesh->primitives)
      RETURN_IF_ERROR(AddPrimitive(primitive, to_world));
  }
  RETURN_IF_ERROR(Normalize());
  return std::move(scene_);
}

}  // namespace

Result<Scene> LoadGltfScene(const std::string& path) {
  RETURN_IF_ERROR(OpenForReading(path).status());
  tinygltf::Model model;
  RETURN_IF_ERROR(Annotate(Parse(path, model), path));
  Result<Scene> scene = Builder(model).Build();
  RETURN_IF_ERROR(Annotate(scene.status(), path));
  return scene;
}

}  // namespace tessera::view
