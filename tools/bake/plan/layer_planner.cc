#include "tools/bake/plan/layer_planner.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/format/format.h"

namespace tessera::bake {
namespace {

// Lossy compression and resampling overshoot a range by about this much.
constexpr float kOvershoot = 0.03F;

bool IsSigned(std::optional<Format> format) {
  return format && TexelTypeOf(*format) == TexelType::kSnorm8;
}
float Lowest(const Survey& survey) {
  return std::min({survey.lowest[0], survey.lowest[1], survey.lowest[2]});
}
float Highest(const Survey& survey) {
  return std::max({survey.highest[0], survey.highest[1], survey.highest[2]});
}
bool HasNegatives(const Survey& survey, const ImageInfo& info) {
  const float range = std::clamp(Highest(survey), 0.0F, 1.0F);
  return Lowest(survey) < (info.signed_integers ? 0 : -kOvershoot * range);
}
bool ExceedsOne(const Survey& survey) { return Highest(survey) > 1 + kOvershoot; }

const Survey::Vectors& VectorsOf(const Survey& survey, const LayerPlan& plan) {
  return plan.signed_normals ? survey.as_signed : survey.as_unsigned;
}

// Nearly all clear or solid, with a thin edge between.
bool LooksCutOut(uint64_t pixels, uint64_t clear, uint64_t solid) {
  return clear > 0 && solid > 0 && pixels - clear - solid <= 2 * std::min(clear, solid);
}

// Black is the unused space of an atlas.
bool AreUprightVectors(const Survey& survey) {
  return survey.as_unsigned.upright >= (survey.pixels - survey.black) * 0.98;
}

// A blue sky can be unit vectors too, but they all lean one way.
bool ArePlainlyNormals(const Survey& survey) {
  const Survey::Vectors& vectors = survey.as_unsigned;
  return AreUprightVectors(survey) && vectors.upright > survey.pixels / 20 &&
         std::hypot(vectors.sum_x, vectors.sum_y) < 0.1 * vectors.upright;
}

}  // namespace

LayerPlanner::LayerPlanner(const LayerOptions& options, const NameHint& hint, ImageInfo info)
    : options_(options), hint_(hint), info_(std::move(info)), guess_(GuessUsage()) {}

LayerPlanner::Guess LayerPlanner::GuessUsage() const {
  if (options_.usage) return {*options_.usage};
  if (options_.format && ChannelCount(*options_.format) == 1) return {Usage::kMask};
  if (options_.format && ChannelCount(*options_.format) == 2) return {Usage::kNormal, Usage::kData};
  if (info_.usage == Usage::kColor) return {Usage::kColor};

  Usage unnamed = info_.type == SampleType::kFloat32 ? Usage::kHdr : Usage::kColor;
  if (IsSigned(info_.format) || info_.signed_integers || info_.usage) unnamed = Usage::kData;
  if (hint_.usage_beside_alpha && info_.has_alpha() && info_.alpha != AlphaLabel::kValidity)
    return {*hint_.usage_beside_alpha};
  if (hint_.usage == Usage::kColor) return {Usage::kColor, unnamed};
  if (hint_.usage) return {*hint_.usage, hint_.doubtful ? unnamed : Usage::kData};
  return {info_.usage.value_or(unnamed), unnamed};
}

bool LayerPlanner::may_be_unnamed_normals() const {
  return !options_.usage && !options_.format && !options_.color_space && !info_.usage &&
         !hint_.usage && info_.channels >= 3;
}

void LayerPlanner::Glance(const Survey& first_strip) {
  starts_as_normals_ = AreUprightVectors(first_strip);
}

bool LayerPlanner::needs_survey() const {
  return info_.has_alpha() || info_.type == SampleType::kFloat32 || survey_extras().vectors ||
         (guess_.usage == Usage::kMask && (info_.channels >= 3 || hint_.is_opacity_map));
}

bool LayerPlanner::IsGrey(const Survey& survey) const {
  return info_.channels < 3 || survey.greatest_tint <= kOvershoot;
}

bool LayerPlanner::HasRealAlpha(const Survey& survey) const {
  const bool padding = info_.alpha == AlphaLabel::kMaybePadding && survey.highest[3] == 0;
  return info_.has_alpha() && (survey.lowest[3] < 1 || survey.highest[3] > 1) && !padding;
}

void LayerPlanner::SettleUsage(const Survey& survey, LayerPlan& plan) const {
  if (starts_as_normals_ && ArePlainlyNormals(survey)) {
    plan.usage = Usage::kNormal;
    return;
  }
  bool looks_it = true;
  if (guess_.usage == Usage::kNormal) {
    plan.signed_normals =
        IsSigned(info_.format) ||
        (info_.type == SampleType::kFloat32 &&
         (HasNegatives(survey, info_) || survey.as_signed.unit > survey.pixels * 0.99) &&
         survey.as_signed.unit >= survey.as_unsigned.unit);
    const Survey::Vectors& vectors = VectorsOf(survey, plan);
    const float blue = survey.lowest[2];
    const bool is_z = blue > (plan.signed_normals ? 0 : 0.51F) && vectors.unit == survey.pixels;
    // Any plain colour has a flat blue, but tools leave it at 0 or 1.
    const bool unused = !hint_.doubtful || blue == 0 || blue == 1;
    if (blue == survey.highest[2] && !is_z && unused) plan.flat_blue = blue;
    // Black is the unused space of an atlas.
    const uint64_t used = survey.pixels - survey.black;
    looks_it = plan.flat_blue ? vectors.xy_in_disc >= used * 0.95
                              : vectors.unit >= used * (hint_.doubtful ? 0.95 : 0.5);
    // Brown is a unit vector too, but no map faces away throughout.
    if (hint_.doubtful && vectors.unit_facing_away > used * 0.9) looks_it = false;
  } else if (guess_.usage == Usage::kMask) {
    looks_it = IsGrey(survey) &&
               !(hint_.doubtful && HasRealAlpha(survey) && info_.alpha != AlphaLabel::kValidity);
  } else if (guess_.usage == Usage::kColor) {
    looks_it = !ExceedsOne(survey);
  }
  plan.usage = looks_it ? guess_.usage : guess_.otherwise.value_or(guess_.usage);
  plan.cutout_in_grey = plan.usage == Usage::kMask && hint_.is_opacity_map &&
                        !HasRealAlpha(survey) &&
                        LooksCutOut(survey.pixels, survey.black, survey.white);
  if (hint_.usage == Usage::kNormal && !hint_.doubtful && !options_.usage && !looks_it)
    plan.notes.emplace_back("named as a normal map, but its pixels are no unit vectors");
}

void LayerPlanner::SettleAlpha(const Survey& survey, LayerPlan& plan) const {
  if (!HasRealAlpha(survey) || options_.alpha == AlphaMode::kOpaque) {
    plan.drops_alpha = info_.has_alpha() && survey.lowest[3] < 1;
    return;
  }
  // Many programs label any fourth channel premultiplied, so the pixels must bear that out. Light
  // in floats may exceed its alpha, though.
  const bool labelled = info_.alpha == AlphaLabel::kPremultiplied;
  const bool fits_under_alpha = survey.brighter_than_alpha <= (survey.pixels - survey.solid) / 1000;
  const bool named = hint_.usage_beside_alpha.has_value();
  plan.has_voids = info_.alpha == AlphaLabel::kValidity;
  if (options_.alpha) {
    plan.alpha = *options_.alpha;
  } else if (plan.has_voids) {
    plan.alpha = AlphaMode::kBlend;
  } else if (!IsLight(plan.usage) || (named && !hint_.means_opacity)) {
    plan.alpha = AlphaMode::kData;
  } else if (LooksCutOut(survey.pixels, survey.clear, survey.solid)) {
    plan.alpha = AlphaMode::kCutout;
  } else {
    // Without a sign of opacity, such as an empty background, the colours are left alone.
    const bool opacity =
        named || survey.blank > survey.pixels / 20 || (labelled && fits_under_alpha);
    plan.alpha = opacity ? AlphaMode::kBlend : AlphaMode::kData;
  }
  plan.premultiplied = labelled && plan.alpha_is_opacity() &&
                       (fits_under_alpha || info_.type == SampleType::kFloat32);
  if (plan.premultiplied) plan.notes.emplace_back("premultiplied; stored with straight alpha");
}

Format LayerPlanner::DefaultFormat(const Survey& survey, const LayerPlan& plan) const {
  if (info_.format && (ChannelCount(*info_.format) >= 3 || !IsLight(plan.usage)))
    return *info_.format;
  const bool opaque = plan.alpha == AlphaMode::kOpaque;
  if (plan.usage == Usage::kHdr) {
    if (!opaque) return Format::kRgba16f;
    return HasNegatives(survey, info_) ? Format::kBc6hSigned : Format::kBc6h;
  }
  if (plan.usage == Usage::kNormal) {
    // Two channels cannot tell which way z points, as an object-space map must.
    const bool two_do = opaque && (plan.flat_blue ||
                                   VectorsOf(survey, plan).unit_facing_away <= survey.pixels / 100);
    if (plan.signed_normals) return two_do ? Format::kBc5Signed : Format::kRgba8Signed;
    return two_do ? Format::kBc5 : Format::kBc7;
  }
  const bool out_of_range = HasNegatives(survey, info_) || ExceedsOne(survey);
  if (plan.usage != Usage::kColor && out_of_range) return Format::kRgba16f;
  if (plan.usage == Usage::kData && info_.type == SampleType::kFloat32) return Format::kRgba16f;
  return plan.usage == Usage::kMask && opaque && IsGrey(survey) ? Format::kBc4 : Format::kBc7;
}

Result<Format> LayerPlanner::LosslessFormat(const Survey& survey, const LayerPlan& plan) const {
  if (info_.has_whole_blocks && DefaultFormat(survey, plan) == info_.format &&
      !plan.premultiplied && !plan.drops_alpha)
    return *info_.format;
  if (info_.type == SampleType::kUint8) return Format::kRgba8;
  if (IsSigned(info_.format)) return Format::kRgba8Signed;
  if (info_.has_floats() && survey.beyond_half == 0) return Format::kRgba16f;
  return InvalidArgumentError(absl::StrCat("no format holds its ",
                                           info_.has_floats() ? "32-bit floats" : "16-bit samples",
                                           " exactly; allow compression"));
}

Status LayerPlanner::SettleFormat(const Survey& survey, LayerPlan& plan) const {
  Format format = options_.format.value_or(DefaultFormat(survey, plan));
  if (options_.lossless) {
    ASSIGN_OR_RETURN(format, LosslessFormat(survey, plan));
  }
  const bool asked_for_srgb = options_.format && InfoOf(format).srgb;
  if (IsLight(plan.usage) && ChannelCount(format) < 3) {
    return InvalidArgumentError(
        absl::StrCat(InfoOf(format).name, " has too few channels for colour; use bc7 or bc1"));
  }
  if (asked_for_srgb && !plan.color_space && !IsLight(plan.usage) &&
      info_.type != SampleType::kFloat32)
    plan.color_space = ColorSpace::kSrgb;
  if (plan.usage == Usage::kNormal && plan.color_space == ColorSpace::kSrgb)
    return InvalidArgumentError("a normal map cannot be sRGB");

  if (WithSrgb(format, false) == Format::kBc1 &&
      (plan.alpha == AlphaMode::kCutout ||
       (info_.format && WithSrgb(*info_.format, false) == Format::kBc1a && !plan.drops_alpha)))
    format = Format::kBc1a;
  if (IsSigned(info_.format) || (plan.usage == Usage::kNormal && plan.signed_normals) ||
      HasNegatives(survey, info_)) {
    format = FormatNamed(absl::StrCat(InfoOf(format).name, "-signed")).value_or(format);
  }
  // Eight linear bits would band the dark tones of floats.
  const bool float_light = IsLight(plan.usage) && info_.type == SampleType::kFloat32;
  plan.format =
      WithSrgb(format, asked_for_srgb || float_light || plan.SpaceOf(info_) == ColorSpace::kSrgb);
  return OkStatus();
}

void LayerPlanner::NoteLosses(const Survey& survey, LayerPlan& plan) const {
  const std::string format = InfoOf(plan.format).name;
  if (plan.alpha != AlphaMode::kOpaque && ChannelCount(plan.format) < 4)
    plan.notes.push_back(format + " has no alpha, so the image's is lost");
  if (ChannelCount(plan.format) == 1 && !IsGrey(survey))
    plan.notes.push_back(format + " keeps only the red channel");
  const bool half = TexelTypeOf(plan.format) == TexelType::kHalf;
  const bool keeps_negatives = IsSigned(plan.format) || (half && plan.format != Format::kBc6h);
  if (plan.usage != Usage::kNormal &&
      ((ExceedsOne(survey) && !half) || (HasNegatives(survey, info_) && !keeps_negatives))) {
    plan.notes.push_back(absl::StrCat("values from ", Lowest(survey), " to ", Highest(survey),
                                      " are clamped to what ", format, " holds"));
  }
  if (survey.not_finite > 0) {
    plan.notes.push_back(absl::StrCat(survey.not_finite,
                                      " pixels hold NaN (now 0) or values beyond ", kLargestHalf,
                                      " (clamped where they are stored)"));
  }
}

Result<LayerPlan> LayerPlanner::Plan(const Survey& survey) const {
  LayerPlan plan{.color_space = options_.color_space,
                 .alpha_cutoff = options_.alpha_cutoff,
                 .mip_filter = options_.mip_filter};
  SettleUsage(survey, plan);
  SettleAlpha(survey, plan);
  RETURN_IF_ERROR(SettleFormat(survey, plan));
  NoteLosses(survey, plan);
  return plan;
}

}  // namespace tessera::bake
