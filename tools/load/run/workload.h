#ifndef TESSERA_TOOLS_LOAD_RUN_WORKLOAD_H_
#define TESSERA_TOOLS_LOAD_RUN_WORKLOAD_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/load/run/options.h"
#include "tools/load/run/patterns.h"
#include "tools/load/synthetic_texture.h"

namespace tessera::load {

struct Role {
  Pattern pattern = Pattern::kLocality;
  double fps = 0;  // 0 is flat out.
  bool exact = false;
  bool renders = false;  // It asks for pages by GPU feedback.
  uint32_t scene = 0;
  bool first_in_scene = false;  // It produces the scene's pages, unless they come from files.
};

// Who looks at what. It follows from the options alone, so every process works out the same one.
// Scenes have different pages, and the same page grids.
class Workload {
 public:
  static Result<Workload> Create(const RunOptions& options);

  // The run's own, for its files. The texels follow from its name, so that a running daemon has
  // none of them cached from an earlier run.
  void SetFolder(const std::string& folder);
  const std::string& folder() const { return folder_; }

  const RunOptions& options() const { return options_; }
  const std::vector<Role>& roles() const { return roles_; }
  uint32_t scene_count() const { return scene_count_; }
  bool has_exact_clients() const;
  uint32_t texture_count() const { return texture_count_; }  // In each scene.
  const TextureLayout& layout(uint32_t scene, uint32_t texture) const {
    return shape(scene, texture).layout();
  }
  bool is_produced(uint32_t scene) const;

  // An invalidation changes a produced texture to another edition.
  SyntheticTexture Content(uint32_t scene, uint32_t texture, uint32_t edition = 0) const;
  // Refers to this object.
  Camera CameraOf(uint32_t client) const;

  // Numbers the pages of all scenes.
  uint64_t page_count() const { return scene_count_ * first_pages_.back(); }
  uint64_t PageNumber(uint32_t scene, PageKey page) const {
    return scene * first_pages_.back() + first_pages_[page.texture()] +
           layout(scene, page.texture()).PageNumber(page);
  }

  // What these pages take in the pool, together with their scene's tails.
  uint64_t BytesOf(uint32_t scene, std::span<const PageKey> view) const;
  // For a private daemon. Unless the options say otherwise, room for about three views for each
  // client: all fit, and a moving camera soon evicts.
  uint64_t Budget() const;

  // Of a texture's file. A produced texture is published under this name.
  std::string PathOf(uint32_t scene, uint32_t texture) const;
  // Refuses to start if they cannot fit. Gives up when `proceed`, told of the share done, fails.
  Status WriteFiles(const std::function<Status(double)>& proceed) const;

 private:
  explicit Workload(RunOptions options) : options_(std::move(options)) {}
  Status CastRoles();
  Status AssignScenes();
  Status ShapeTextures();
  Status SetShapes(const std::vector<TextureDesc>& descs);
  const SyntheticTexture& shape(uint32_t scene, uint32_t texture) const {
    return shapes_[(uint64_t{scene} * texture_count_ + texture) % shapes_.size()];
  }
  uint64_t LargestViewBytes() const;

  RunOptions options_;
  std::string folder_;
  uint64_t texel_seed_ = 0;
  std::optional<Trace> trace_;
  std::vector<Role> roles_;
  uint32_t scene_count_ = 0;
  uint32_t texture_count_ = 0;
  std::vector<SyntheticTexture> shapes_;     // The textures of all scenes take them in turn.
  std::vector<uint64_t> first_pages_ = {0};  // By texture, and then their sum.
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_WORKLOAD_H_
