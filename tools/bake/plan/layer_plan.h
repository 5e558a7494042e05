// Decides what an image is, and how it is stored.
#ifndef TESSERA_TOOLS_BAKE_PLAN_LAYER_PLAN_H_
#define TESSERA_TOOLS_BAKE_PLAN_LAYER_PLAN_H_

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "tessera/types.h"
#include "tools/bake/plan/file_names.h"
#include "tools/bake/plan/survey.h"
#include "tools/bake/read/image_source.h"

namespace tessera::bake {

enum class AlphaMode : uint8_t {
  kOpaque,
  kCutout,  // Opacity for an alpha test: as kBlend, and each mip covers as much as the first.
  kBlend,   // Opacity: hidden colours stay out of the mips.
  kData,    // A channel like any other.
};

// In the order of their enumerations.
inline constexpr std::array kUsageNames = {"color", "normal", "mask", "data", "hdr"};
inline constexpr std::array kColorSpaceNames = {"srgb", "linear"};
inline constexpr std::array kAlphaModeNames = {"opaque", "cutout", "blend", "data"};
inline constexpr std::array kWrapNames = {"repeat", "clamp", "mirror"};

// What the user said; the rest is worked out.
struct LayerOptions {
  std::optional<Usage> usage;
  std::optional<Format> format;
  std::optional<ColorSpace> color_space;  // The source's.
  std::optional<AlphaMode> alpha;
  float alpha_cutoff = 0.5F;
};

struct LayerPlan {
  Usage usage = Usage::kColor;
  Format format = Format::kBc7Srgb;
  std::optional<ColorSpace> color_space;  // Of every source, whatever it says itself.
  AlphaMode alpha = AlphaMode::kOpaque;
  float alpha_cutoff = 0.5F;
  bool drops_alpha = false;  // The source has alpha other than 1, and it is ignored.
  bool premultiplied = false;
  bool signed_normals = false;     // The source's run from -1, not from 0.
  std::optional<float> flat_blue;  // A normal map has no z, just this value throughout.
  std::vector<std::string> notes;

  ColorSpace SpaceOf(const ImageInfo& source) const;
  bool alpha_is_opacity() const {
    return alpha == AlphaMode::kCutout || alpha == AlphaMode::kBlend;
  }
};

// Goes by the options, then the file's header, then its name, and checks guesses against the
// pixels.
class LayerPlanner {
 public:
  // `info` describes the image, or a UDIM set as a whole.
  LayerPlanner(const LayerOptions& options, const NameHint& hint, ImageInfo info);

  // Whether Plan() needs a survey of the pixels, and whether that must count vectors.
  bool needs_survey() const;
  bool needs_vectors() const { return guess_.usage == Usage::kNormal; }

  Result<LayerPlan> Plan(const Survey& survey) const;

 private:
  struct Guess {
    Usage usage;
    std::optional<Usage> otherwise;  // If the pixels do not look it.
  };

  Guess GuessUsage() const;
  void SettleUsage(const Survey& survey, LayerPlan& plan) const;
  void SettleAlpha(const Survey& survey, LayerPlan& plan) const;
  Format DefaultFormat(const Survey& survey, const LayerPlan& plan) const;
  Status SettleFormat(const Survey& survey, LayerPlan& plan) const;
  void NoteLosses(const Survey& survey, LayerPlan& plan) const;
  bool IsGrey(const Survey& survey) const;
  bool HasRealAlpha(const Survey& survey) const;

  LayerOptions options_;
  NameHint hint_;
  ImageInfo info_;
  Guess guess_;
};

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_PLAN_LAYER_PLAN_H_
