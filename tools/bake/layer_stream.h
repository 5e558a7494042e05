#ifndef TESSERA_TOOLS_BAKE_LAYER_STREAM_H_
#define TESSERA_TOOLS_BAKE_LAYER_STREAM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/format/texture_layout.h"
#include "tools/bake/mips/coverage.h"
#include "tools/bake/mips/mip_chain.h"
#include "tools/bake/pages/row_window.h"
#include "tools/bake/plan/layer_plan.h"

namespace tessera::bake {

// One layer of one image, on its way from strips of the source to encoded pages. Its three steps
// may run at the same time, each on a different strip. Errors name the source's path.
class LayerStream {
 public:
  LayerStream(std::string path, std::unique_ptr<ImageSource> source, LayerPlan plan,
              const TextureLayout& layout, Quality quality);
  LayerStream(const LayerStream&) = delete;

  // A cut-out needs a pass of its own before the first strip.
  bool needs_coverage() const;
  Status MeasureCoverage(Progress& progress);

  Result<MipChain::Strip> ReadStrip();
  // The rows of pages that this strip completes. They are the same for every layer.
  Result<std::vector<PageRow>> Advance(const MipChain::Strip& strip);
  std::vector<std::byte> EncodePage(const PageRow& rows, uint32_t page_x) const;

  // How many levels keep the source's blocks.
  uint32_t kept_levels() const { return kept_levels_; }
  // After the last strip: what a shader samples from the 1 x 1 level.
  Pixel mean() const { return mean_; }

 private:
  SharedRow ToTexels(const MipChain::Row& row) const;

  const std::string path_;
  const std::unique_ptr<ImageSource> source_;
  const LayerPlan plan_;
  const TextureLayout& layout_;
  const Quality quality_;
  const PixelConverter converter_;
  MipChain chain_;
  uint32_t kept_levels_ = 0;
  std::optional<Coverage> coverage_;
  std::vector<RowWindow> windows_;
  uint32_t rows_done_ = 0;
  Pixel mean_ = {};
};

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_LAYER_STREAM_H_
