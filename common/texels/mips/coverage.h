#ifndef TESSERA_COMMON_TEXELS_MIPS_COVERAGE_H_
#define TESSERA_COMMON_TEXELS_MIPS_COVERAGE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "common/base/status.h"
#include "common/texels/mips/mip_chain.h"

namespace tessera::texels {

// Keeps the share of texels that pass an alpha test the same in every mip. Averaging alone would
// dissolve thin shapes and close small holes.
class Coverage {
 public:
  using OnProgress = FunctionRef<void(uint64_t pixels)>;

  // Runs a fresh chain to its end, to find the alpha in each mip that splits it as the cutoff
  // splits level 0.
  static Result<Coverage> Measure(MipChain chain, const TextureDesc& desc, const LayerPlan& plan,
                                  OnProgress on_progress);

  // Stretches a row's alpha so that this split falls on the cutoff. 0 and 1 stay as they are.
  void Restore(uint32_t mip, uint32_t y, std::span<Pixel> pixels) const;

 private:
  explicit Coverage(const LayerPlan& plan)
      : cutoff_(plan.alpha_cutoff), channel_(plan.cutout_in_grey ? 0 : 3) {}

  float cutoff_;
  int channel_;
  std::vector<uint32_t> first_passing_bin_;  // For each mip.
};

}  // namespace tessera::texels

#endif  // TESSERA_COMMON_TEXELS_MIPS_COVERAGE_H_
