#include "tools/view/verifier.h"

#include <algorithm>
#include <cmath>
#include <glm/common.hpp>
#include <glm/geometric.hpp>
#include <glm/packing.hpp>
#include <glm/vector_relational.hpp>

#include "common/base/status.h"

namespace tessera::view {
namespace {

using Bounds = SourceFile::Bounds;
using Weights = SourceFile::Weights;

// The GPU's logarithm differs from ours by less than this.
constexpr float kLodSlack = 1e-3F;
// In texels. Shaders may take one this small for a point, which asks for a coarse mip.
constexpr float kPointFootprint = 1.0F / 64;

bool Holds(const Bounds& bounds, glm::vec4 value) {
  return glm::all(glm::lessThanEqual(bounds.low, value)) &&
         glm::all(glm::lessThanEqual(value, bounds.high));
}

Bounds Blend(const Bounds& fine, const Bounds& coarse, float share) {
  return {glm::mix(fine.low, coarse.low, share), glm::mix(fine.high, coarse.high, share)};
}

}  // namespace

Result<Verifier> Verifier::Create(const Scene& scene, bool trilinear, float bias) {
  Verifier verifier(scene, trilinear, bias);
  for (const std::string& path : scene.files) {
    ASSIGN_OR_RETURN(PageFileReader file, PageFileReader::Open(path));
    verifier.files_.emplace_back(std::move(file));
  }
  return verifier;
}

Result<PixelCounts> Verifier::Judge(const Evidence& evidence) {
  std::array<uint64_t, 3> counts{};
  for (size_t pixel = 0; pixel < evidence[0].size(); ++pixel) {
    const glm::uvec4 where = evidence[0][pixel];
    if (where.z == 0) continue;
    Verdict worst = Verdict::kSharp;
    for (uint32_t i = 0; i < VIEW_MAPS; ++i) {
      const std::optional<Map>& map = scene_->materials.at(where.z - 1).maps[i];
      if (!map) continue;
      const glm::uvec4& pair = evidence[2 + i / 2][pixel];
      const glm::vec4 sampled(glm::unpackHalf2x16(pair[i % 2 * 2]),
                              glm::unpackHalf2x16(pair[i % 2 * 2 + 1]));
      worst = std::max(worst, JudgeSample(*map, glm::uintBitsToFloat(glm::uvec2(where)),
                                          glm::uintBitsToFloat(evidence[1][pixel]), sampled));
    }
    ++counts[static_cast<size_t>(worst)];
  }
  for (size_t file = 0; file < files_.size(); ++file)
    RETURN_IF_ERROR(Annotate(files_[file].status(), scene_->files[file]));
  return PixelCounts{counts[0], counts[1], counts[2]};
}

Verifier::Verdict Verifier::JudgeSample(const Map& map, glm::vec2 uv, glm::vec4 gradients,
                                        glm::vec4 sampled) {
  SourceFile& file = files_[map.file];
  const std::optional<SourceFile::Place> place =
      file.Locate(std::isfinite(uv.x + uv.y) ? uv : glm::vec2());
  if (!place) return Holds(file.Fallback(map.layer), sampled) ? Verdict::kSharp : Verdict::kWrong;
  const auto sample = [&](uint32_t mip, Weights weights) {
    return file.Sample(*place, map.layer, mip, weights);
  };

  const TextureDesc& desc = file.desc(place->tile);
  const glm::vec4 texels = gradients * glm::vec4(desc.width, desc.height, desc.width, desc.height);
  const float footprint =
      std::max(glm::length(glm::vec2(texels)), glm::length(glm::vec2(texels.z, texels.w)));
  const float last = desc.mips - 1.0F;
  const float lod =
      std::isfinite(footprint) ? std::clamp(std::log2(footprint) + bias_, 0.0F, last) : last;
  const auto mip = static_cast<uint32_t>(trilinear_ ? lod : lod + 0.5F - kLodSlack);
  const float share = trilinear_ ? lod - mip : 0;
  for (const Weights weights : {Weights::kExact, Weights::kRounded}) {
    const Bounds fine = sample(mip, weights);
    if (Holds(share == 0 ? fine : Blend(fine, sample(mip + 1, weights), share), sampled))
      return Verdict::kSharp;
  }

  // An absent page gives way to an ancestor, on either side of the blend.
  const bool either_is_nearest = !trilinear_ && lod > mip + 0.5F - kLodSlack;
  const Bounds fine = sample(mip, Weights::kRounded);
  for (uint32_t above = mip + 1; above <= desc.mips; ++above) {
    const Bounds ancestor = sample(above, Weights::kRounded);
    if (!Holds(ancestor, sampled) && !Holds(Blend(fine, ancestor, share), sampled)) continue;
    const bool wanted = above < desc.mips &&
                        (footprint <= kPointFootprint || (either_is_nearest && above == mip + 1));
    return wanted ? Verdict::kSharp : Verdict::kCoarse;
  }
  return Verdict::kWrong;
}

}  // namespace tessera::view
