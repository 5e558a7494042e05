#include "tools/view/gltf_materials.h"

#include <stb_image.h>
#include <tiny_gltf.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/images/cache_folder.h"
#include "client/images/open_page_file.h"
#include "common/base/atomic_file.h"
#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace tessera::view {
namespace {

using Mapping = GltfMaterials::Mapping;

// By VIEW_MAP_ and VIEW_ALPHA_ values.
constexpr std::array<const char*, VIEW_MAPS> kMapNames = {
    "base colour", "normal", "metallic-roughness", "occlusion", "emissive"};
constexpr std::array<const char*, VIEW_MAPS> kUsages = {"color", "normal", "data", "data", "color"};
constexpr std::array kAlphaNames = {"opaque", "cutout", "blend"};

struct TextureUse {
  int texture = -1;
  Mapping mapping;
};

// Leaves `value` as it is where the file has too few numbers.
template <typename Vector>
Vector Numbers(const std::vector<double>& numbers, Vector value) {
  for (int i = 0; i < Vector::length() && i < std::ssize(numbers); ++i)
    value[i] = static_cast<float>(numbers[i]);
  return value;
}

glm::vec2 PairIn(const tinygltf::Value& object, const char* name, glm::vec2 pair) {
  const tinygltf::Value& list = object.Get(name);
  if (list.ArrayLen() == 2)
    pair = {list.Get(0).GetNumberAsDouble(), list.Get(1).GetNumberAsDouble()};
  return pair;
}

template <typename Info>
TextureUse UseOf(const Info& info) {
  TextureUse use{info.index, {info.texCoord}};
  const auto found = info.extensions.find("KHR_texture_transform");
  if (found == info.extensions.end() || !found->second.IsObject()) return use;
  const tinygltf::Value& change = found->second;
  const glm::vec2 offset = PairIn(change, "offset", {0, 0});
  const glm::vec2 scale = PairIn(change, "scale", {1, 1});
  const double angle = change.Get("rotation").GetNumberAsDouble();
  use.mapping.transform = {scale.x * glm::vec3(std::cos(angle), -std::sin(angle), 0),
                           scale.y * glm::vec3(std::sin(angle), std::cos(angle), 0),
                           glm::vec3(offset, 1)};
  if (change.Has("texCoord")) use.mapping.set = change.Get("texCoord").GetNumberAsInt();
  return use;
}

Factors FactorsOf(const tinygltf::Material& source) {
  const tinygltf::PbrMetallicRoughness& pbr = source.pbrMetallicRoughness;
  return {.color = Numbers(pbr.baseColorFactor, glm::vec4(1)),
          .emission = Numbers(source.emissiveFactor, glm::vec3(0)),
          .normal_scale = static_cast<float>(source.normalTexture.scale),
          .roughness = static_cast<float>(pbr.roughnessFactor),
          .metalness = static_cast<float>(pbr.metallicFactor),
          .occlusion_strength = static_cast<float>(source.occlusionTexture.strength),
          .alpha_cutoff = static_cast<float>(source.alphaCutoff),
          .shading = source.extensions.contains("KHR_materials_unlit") ? VIEW_SHADING_UNLIT
                                                                       : VIEW_SHADING_LIT,
          .alpha = source.alphaMode == "MASK"    ? VIEW_ALPHA_CUTOUT
                   : source.alphaMode == "BLEND" ? VIEW_ALPHA_BLENDED
                                                 : VIEW_ALPHA_IGNORED};
}

const char* WrapName(int mode) {
  return mode == TINYGLTF_TEXTURE_WRAP_CLAMP_TO_EDGE     ? "clamp"
         : mode == TINYGLTF_TEXTURE_WRAP_MIRRORED_REPEAT ? "mirror"
                                                         : "repeat";
}

std::string NameOf(const tinygltf::Image& image, int index) {
  return image.uri.empty() ? absl::StrFormat("image %d", index) : "image " + image.uri;
}

// The baker takes files, and an image may be part of another.
Result<CachedFile> CopyIntoCache(std::span<const unsigned char> image) {
  const std::string_view bytes(reinterpret_cast<const char*>(image.data()), image.size());
  return FindOrMakeInCache(HashBytes(std::as_bytes(image)),
                           bytes.starts_with("\xff\xd8") ? ".jpg" : ".png",
                           Clock::now() + std::chrono::minutes(1),
                           [&](const std::string& path) { return WriteWholeFile(path, bytes); });
}

}  // namespace

// What becomes one page file.
struct GltfMaterials::Group {
  struct Layer {
    int image;
    std::string usage;
    std::string alpha;

    bool operator==(const Layer&) const = default;
  };

  int width = 0;
  int height = 0;
  std::string wrap;
  std::vector<Layer> layers;
};

Result<GltfMaterials::Added> GltfMaterials::Get(int index) {
  if (const auto found = added_.find(index); found != added_.end()) return found->second;
  const tinygltf::Material plain;
  const tinygltf::Material* source = &plain;
  if (index != -1) {
    ASSIGN_OR_RETURN(source, ItemAt(model_.materials, index, "material"));
  }
  ASSIGN_OR_RETURN(const Added added, Add(*source));
  return added_[index] = added;
}

Result<GltfMaterials::Added> GltfMaterials::Add(const tinygltf::Material& source) {
  const std::array<TextureUse, VIEW_MAPS> uses = {
      UseOf(source.pbrMetallicRoughness.baseColorTexture), UseOf(source.normalTexture),
      UseOf(source.pbrMetallicRoughness.metallicRoughnessTexture), UseOf(source.occlusionTexture),
      UseOf(source.emissiveTexture)};
  Material material{FactorsOf(source)};
  std::optional<Mapping> mapping;
  std::vector<Group> groups;
  for (uint32_t map = 0; map < VIEW_MAPS; ++map) {
    if (uses[map].texture < 0) continue;
    if (!mapping) mapping = uses[map].mapping;
    if (uses[map].mapping == *mapping) {
      ASSIGN_OR_RETURN(material.maps[map], Join(groups, uses[map].texture, map, material.factors));
      continue;
    }
    absl::FPrintF(stderr,
                  "tessera-view: material '%s' is drawn without its %s map, which has texture "
                  "coordinates of its own\n",
                  Printable(source.name), kMapNames[map]);
    if (map == VIEW_MAP_EMISSION) material.factors.emission = {};
  }
  for (std::optional<Map>& map : material.maps) {
    if (!map) continue;
    ASSIGN_OR_RETURN(map->file, Bake(groups[map->file], material.factors.alpha_cutoff));
  }
  scene_.materials.push_back(material);
  return Added{static_cast<uint32_t>(scene_.materials.size() - 1), mapping.value_or(Mapping())};
}

// The result names a group instead of a file.
Result<Map> GltfMaterials::Join(std::vector<Group>& groups, int texture_index, uint32_t map,
                                const Factors& factors) const {
  ASSIGN_OR_RETURN(const tinygltf::Texture* texture,
                   ItemAt(model_.textures, texture_index, "texture"));
  ASSIGN_OR_RETURN(const tinygltf::Image* image, ItemAt(model_.images, texture->source, "image"));
  Group like{.wrap = "repeat"};
  if (texture->sampler != -1) {
    ASSIGN_OR_RETURN(const tinygltf::Sampler* sampler,
                     ItemAt(model_.samplers, texture->sampler, "sampler"));
    like.wrap = absl::StrFormat("%s,%s", WrapName(sampler->wrapS), WrapName(sampler->wrapT));
  }
  if (image->image.empty()) return NotFoundError("cannot read " + NameOf(*image, texture->source));
  if (stbi_info_from_memory(image->image.data(), image->image.size(), &like.width, &like.height,
                            nullptr) == 0)
    return InvalidArgumentError(NameOf(*image, texture->source) + " is neither PNG nor JPEG");

  auto group = std::ranges::find_if(groups, [&](const Group& other) {
    return other.width == like.width && other.height == like.height && other.wrap == like.wrap;
  });
  if (group == groups.end()) group = groups.insert(group, like);
  const Group::Layer wanted{
      texture->source, kUsages[map],
      kAlphaNames[map == VIEW_MAP_COLOR ? factors.alpha : VIEW_ALPHA_IGNORED]};
  auto layer = std::ranges::find(group->layers, wanted);
  if (layer == group->layers.end()) layer = group->layers.insert(layer, wanted);
  return Map{static_cast<uint32_t>(group - groups.begin()),
             static_cast<uint32_t>(layer - group->layers.begin())};
}

Result<uint32_t> GltfMaterials::Bake(const Group& group, float alpha_cutoff) {
  std::vector<std::string> options = {
      "--wrap", group.wrap, "--alpha-cutoff",
      absl::StrFormat("%.3f", std::clamp(alpha_cutoff, 0.05F, 0.95F))};
  std::vector<std::string> names;
  std::vector<std::string> key;
  for (const Group::Layer& layer : group.layers) {
    options.insert(options.end(), {"--usage", layer.usage, "--alpha", layer.alpha, "--color-space",
                                   layer.usage == kUsages[VIEW_MAP_COLOR] ? "srgb" : "linear"});
    names.push_back(NameOf(model_.images[layer.image], layer.image));
    key.push_back(std::to_string(layer.image));
  }
  key.insert(key.end(), options.begin(), options.end());
  if (const auto found = baked_.find(key); found != baked_.end()) return found->second;

  std::vector<CachedFile> copies;
  std::vector<std::string> images;
  for (const Group::Layer& layer : group.layers) {
    ASSIGN_OR_RETURN(copies.emplace_back(), CopyIntoCache(model_.images[layer.image].image));
    images.push_back(copies.back().path);
  }
  const Result<OpenedPageFile> baked = BakeIntoCache(images, options);
  RETURN_IF_ERROR(Annotate(baked.status(), absl::StrJoin(names, ", ")));
  scene_.files.push_back(baked->path);
  scene_.holds.push_back(baked->hold);
  return baked_[key] = scene_.files.size() - 1;
}

}  // namespace tessera::view
