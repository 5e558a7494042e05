#ifndef TESSERA_TOOLS_BAKE_MIPS_COVERAGE_H_
#define TESSERA_TOOLS_BAKE_MIPS_COVERAGE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "common/base/status.h"
#include "tools/bake/mips/mip_chain.h"
#include "tools/bake/progress.h"

namespace tessera::bake {

// Keeps the share of texels that pass an alpha test the same in every mip. Averaging alone would
// dissolve thin shapes and close small holes.
class Coverage {
 public:
  // Runs a fresh chain to its end, to find the alpha in each mip that splits it as the cutoff
  // splits level 0.
  static Result<Coverage> Measure(MipChain chain, const TextureDesc& desc, float cutoff,
                                  Progress& progress);

  // Stretches a row's alpha so that this split falls on the cutoff. 0 and 1 stay as they are.
  void Restore(uint32_t mip, uint32_t y, std::span<Pixel> pixels) const;

 private:
  explicit Coverage(float cutoff) : cutoff_(cutoff) {}

  float cutoff_;
  std::vector<uint32_t> first_passing_bin_;  // For each mip.
};

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_MIPS_COVERAGE_H_
