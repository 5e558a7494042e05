// Bakes images into one page file.
#ifndef TESSERA_TOOLS_BAKE_BAKE_H_
#define TESSERA_TOOLS_BAKE_BAKE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/format/page_file.h"
#include "common/texels/codec.h"
#include "tools/bake/plan/layer_planner.h"

namespace tessera::bake {

struct LayerRequest {
  std::string path;  // May hold <UDIM>.
  LayerOptions options;
};

struct BakeRequest {
  std::vector<LayerRequest> layers;
  std::string output;
  uint32_t page_size = TextureDesc().page_size;
  uint32_t border = TextureDesc().border;
  uint32_t mips = 0;  // At most; 0 is the whole chain.
  // Unless given, a UDIM set clamps and all else repeats.
  std::optional<Wrap> wrap_u;
  std::optional<Wrap> wrap_v;
  Quality quality = Quality::kDefault;
  Compression compression = Compression::kLz4;
  bool skip_if_up_to_date = false;
  bool show_progress = false;
};

struct BakedLayer {
  std::string path;
  ColorSpace color_space;  // The source's.
  AlphaMode alpha;
  std::vector<std::string> notes;
};

struct BakeResult {
  bool up_to_date = false;
  std::vector<BakedLayer> layers;  // None if it was up to date.
};

// The output is replaced whole, or not at all.
Result<BakeResult> Bake(const BakeRequest& request);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_BAKE_H_
