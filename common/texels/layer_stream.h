#ifndef TESSERA_COMMON_TEXELS_LAYER_STREAM_H_
#define TESSERA_COMMON_TEXELS_LAYER_STREAM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/format/texture_layout.h"
#include "common/texels/layer_plan.h"
#include "common/texels/mips/coverage.h"
#include "common/texels/mips/mip_chain.h"
#include "common/texels/pages/row_window.h"

namespace tessera::texels {

// One layer of one image, on its way from strips of the source to encoded pages. Its three steps
// may run at the same time, each on a different strip. Errors name the source's path.
class LayerStream {
 public:
  struct Options {
    Quality quality = Quality::kDefault;
    uint32_t strip_rows = kStripRows;  // It has no effect on the texels.
    bool needs_mean = true;            // Otherwise only the layout's mips are made.
  };
  // Where a row of texels goes. It is called on many threads.
  using RowPlace = FunctionRef<std::byte*(uint32_t mip, uint32_t y)>;

  LayerStream(std::string path, std::unique_ptr<ImageSource> source, LayerPlan plan,
              const TextureLayout& layout, Workers& workers, const Options& options);
  LayerStream(const LayerStream&) = delete;

  // A cut-out needs a pass of its own before the first strip.
  bool needs_coverage() const;
  Status MeasureCoverage(Coverage::OnProgress on_progress);

  Result<MipChain::Strip> ReadStrip();
  // The rows of pages that this strip completes. They are the same for every layer.
  Result<std::vector<PageRow>> Advance(const MipChain::Strip& strip);
  std::vector<std::byte> EncodePage(const PageRow& rows, uint32_t page_x) const;

  // In place of those two: the texels that this strip finishes, not encoded and not cut.
  Status WriteRows(const MipChain::Strip& strip, RowPlace place_of);

  // How many levels keep the source's blocks.
  uint32_t kept_levels() const { return kept_levels_; }
  // After the last strip: what a shader samples from the 1 x 1 level.
  Pixel mean() const { return mean_; }

 private:
  MipChain MakeChain() const;
  void ToTexels(const MipChain::Row& row, std::byte* texels) const;

  const std::string path_;
  const std::unique_ptr<ImageSource> source_;
  const LayerPlan plan_;
  const TextureLayout& layout_;
  Workers& workers_;
  const Options options_;
  const PixelConverter converter_;
  MipChain chain_;
  uint32_t kept_levels_ = 0;
  std::optional<Coverage> coverage_;
  std::vector<RowWindow> windows_;
  uint32_t rows_done_ = 0;
  Pixel mean_ = {};
};

}  // namespace tessera::texels

#endif  // TESSERA_COMMON_TEXELS_LAYER_STREAM_H_
