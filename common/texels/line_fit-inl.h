// What every format comes down to: two endpoints on a grid, and for each texel a step on the line
// between them. The line follows the texels' principal axis and is refined by least squares.
#if defined(TESSERA_COMMON_TEXELS_LINE_FIT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TESSERA_COMMON_TEXELS_LINE_FIT_INL_H_
#undef TESSERA_COMMON_TEXELS_LINE_FIT_INL_H_
#else
#define TESSERA_COMMON_TEXELS_LINE_FIT_INL_H_
#endif

#include <array>

#include "common/texels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tessera::codec::HWY_NAMESPACE {

// The texels that a line is fitted to: all sixteen, or some.
struct WholeBlock {
  static HWY_INLINE Floats Keep(int /*texel*/, Floats value) { return value; }
  static HWY_INLINE Floats Count() { return Splat(16); }
};
struct Subset {
  HWY_INLINE Floats Keep(int texel, Floats value) const {
    return IfThenElseZero(has[texel], value);
  }
  HWY_INLINE Floats Count() const {
    Floats count = Splat(0);
    for (int i = 0; i < 16; i += 2) count += Keep(i, Splat(1)) + Keep(i + 1, Splat(1));
    return count;
  }

  std::array<Mask, 16> has;
};

template <size_t kChannels>
using Matrix = std::array<Color<kChannels>, kChannels>;
template <size_t kChannels>
using Ends = std::array<Color<kChannels>, 2>;

// Texels as seen from their mean.
template <size_t kChannels>
struct Cloud {
  Floats count;
  Color<kChannels> mean;
  Texels<kChannels> offsets;  // Zero outside the subset.
  Matrix<kChannels> scatter;  // The sums of the offsets' products.
  Color<kChannels> axis;      // The principal one.
};

template <size_t kChannels>
HWY_INLINE Floats Trace(const Matrix<kChannels>& matrix) {
  Floats trace = matrix[0][0];
  for (size_t c = 1; c < kChannels; ++c) trace += matrix[c][c];
  return trace;
}

template <size_t kChannels>
HWY_INLINE Color<kChannels> Times(const Matrix<kChannels>& matrix, const Color<kChannels>& v) {
  Color<kChannels> product;
  for (size_t c = 0; c < kChannels; ++c) product[c] = Dot(matrix[c], v);
  return product;
}

// The first eigenvector, by power iteration from the widest channel. Of length 1, or else 0.
template <size_t kChannels>
HWY_INLINE Color<kChannels> PrincipalAxis(const Matrix<kChannels>& scatter) {
  if constexpr (kChannels == 1) return {Splat(1)};
  Color<kChannels> axis = scatter[0];
  Floats widest = scatter[0][0];
  for (size_t row = 1; row < kChannels; ++row) {
    const Mask wider = scatter[row][row] > widest;
    widest = Max(widest, scatter[row][row]);
    for (size_t c = 0; c < kChannels; ++c) axis[c] = IfThenElse(wider, scatter[row][c], axis[c]);
  }
  const Floats shrink = Splat(1) / Max(widest, Splat(1e-2F));
  axis = Times(scatter, Times(scatter, axis));
  for (Floats& value : axis) value *= shrink * shrink * shrink;
  const Floats scale = Splat(1) / Sqrt(Dot(axis, axis) + Splat(1e-12F));
  for (Floats& value : axis) value *= scale;
  return axis;
}

template <size_t kChannels, typename Members>
Cloud<kChannels> Measure(const Texels<kChannels>& texels, const Members& members) {
  Cloud<kChannels> cloud;
  const Floats count = members.Count();
  Color<kChannels> mean = Black<kChannels>();
  for (int i = 0; i < 16; ++i) {
    for (size_t c = 0; c < kChannels; ++c) mean[c] += members.Keep(i, texels[c][i]);
  }
  cloud.count = Max(count, Splat(1));
  for (size_t c = 0; c < kChannels; ++c) cloud.mean[c] = mean[c] = mean[c] / cloud.count;
  Matrix<kChannels> scatter;
  for (Color<kChannels>& row : scatter) row = Black<kChannels>();
  for (int i = 0; i < 16; ++i) {
    Color<kChannels> offset;
    for (size_t c = 0; c < kChannels; ++c) {
      cloud.offsets[c][i] = offset[c] = members.Keep(i, texels[c][i] - mean[c]);
    }
    for (size_t c = 0; c < kChannels; ++c) {
      for (size_t d = 0; d < kChannels; ++d) {
        if (d <= c) scatter[c][d] += offset[c] * offset[d];
      }
    }
  }
  for (size_t c = 0; c < kChannels; ++c) {
    for (size_t d = 0; d < kChannels; ++d)
      cloud.scatter[c][d] = d <= c ? scatter[c][d] : scatter[d][c];
  }
  cloud.axis = PrincipalAxis(cloud.scatter);
  return cloud;
}

// The best endpoints for given steps, before any rounding. Moving them by d0 and d1 adds
// first * d0^2 + 2 * both * d0 * d1 + second * d1^2 to the error.
template <size_t kChannels>
struct Line {
  Ends<kChannels> ends;
  Floats first;
  Floats both;
  Floats second;

  // Where the second endpoint should go per unit that the first is moved.
  HWY_INLINE Floats Recoil() const { return Neg(both) / Max(second, Splat(0.05F)); }
};

// Least squares. `steps` run from 0 to `last_step`, and are 0 outside the subset.
template <size_t kChannels>
Line<kChannels> Regress(const Cloud<kChannels>& cloud, const Plane& steps, int last_step) {
  Floats sum = Splat(0);
  Floats squares = Splat(0);
  Color<kChannels> slope = Black<kChannels>();
  for (int i = 0; i < 16; ++i) {
    sum += steps[i];
    squares = FusibleMulAdd(steps[i], steps[i], squares);
    for (size_t c = 0; c < kChannels; ++c) slope[c] += steps[i] * cloud.offsets[c][i];
  }
  const Floats mean_step = sum / cloud.count;
  const Floats per_variance = Splat(1) / Max(squares - sum * mean_step, Splat(0.25F));
  Line<kChannels> line;
  for (size_t c = 0; c < kChannels; ++c) {
    slope[c] *= per_variance;
    line.ends[0][c] = cloud.mean[c] - slope[c] * mean_step;
    line.ends[1][c] = line.ends[0][c] + slope[c] * Splat(last_step);
  }
  const Floats share = sum * Splat(1.0F / last_step);
  line.second = squares * Splat(1.0F / (last_step * last_step));
  line.both = share - line.second;
  line.first = cloud.count - share - line.both;
  return line;
}

// Spreads the steps over the cloud's length. Equal texels land on a step in the middle, where
// two coarse endpoints can make a finer colour between them.
template <size_t kChannels, typename Members>
Line<kChannels> GuessLine(const Cloud<kChannels>& cloud, const Members& members, int last_step) {
  Plane steps;
  Floats low = Splat(-0.02F);
  Floats high = Splat(0.03F);
  for (int i = 0; i < 16; ++i) {
    steps[i] = Dot(TexelOf(cloud.offsets, i), cloud.axis);
    low = Min(low, steps[i]);
    high = Max(high, steps[i]);
  }
  if (last_step == 15) {
    // A short line has steps to spare. Running past the texels, it reaches them all however its
    // ends are rounded. Up to the length here, every level of grey still gets a step.
    const Floats margin = Clamp((Splat(24) - (high - low)) * Splat(0.5F), Splat(0), Splat(2));
    low -= margin;
    high += margin;
  }
  const Floats scale = Splat(last_step) / (high - low);
  const Floats bias = Splat(0.5F) - low * scale;
  for (int i = 0; i < 16; ++i) steps[i] = members.Keep(i, Floor(steps[i] * scale + bias));
  return Regress(cloud, steps, last_step);
}

// How a format interpolates: step s lies round(s * resolution / last_step) / resolution of the way.
struct Ramp {
  HWY_INLINE Floats WeightOf(Floats step) const {
    // Rounded or not, the product is too far from a half to cross it.
    return Floor(
        FusibleMulAdd(step, Splat(static_cast<float>(resolution) / last_step), Splat(0.5F)));
  }

  int last_step;
  int resolution;
};

template <size_t kChannels>
struct Fit {
  Ends<kChannels> ends;  // As the decoder widens them.
  Plane steps;           // Zero outside the subset.
  Floats error;

  void KeepBetter(const Fit& other) {
    const Mask better = other.error < error;
    for (int e = 0; e < 2; ++e) {
      for (size_t c = 0; c < kChannels; ++c) {
        ends[e][c] = IfThenElse(better, other.ends[e][c], ends[e][c]);
      }
    }
    for (int i = 0; i < 16; ++i) steps[i] = IfThenElse(better, other.steps[i], steps[i]);
    error = Min(error, other.error);
  }
};

// Gives each texel the step nearest to it, and measures the error of what a decoder will make.
template <size_t kChannels, typename Members>
Fit<kChannels> Assign(const Texels<kChannels>& texels, const Members& members,
                      const Ends<kChannels>& ends, const Ramp ramp) {
  Fit<kChannels> fit;
  fit.ends = ends;
  Color<kChannels> span;
  for (size_t c = 0; c < kChannels; ++c) span[c] = ends[1][c] - ends[0][c];
  const Floats last_step = Splat(ramp.last_step);
  const Floats scale = last_step / Max(Dot(span, span), Splat(1));
  Color<kChannels> direction;
  for (size_t c = 0; c < kChannels; ++c) direction[c] = span[c] * scale;
  const Floats bias = Splat(0.5F) - Dot(ends[0], direction);
  for (int i = 0; i < 16; ++i) {
    const Floats step = Floor(Dot(TexelOf(texels, i), direction) + bias);
    fit.steps[i] = members.Keep(i, Clamp(step, Splat(0), last_step));
  }

  Color<kChannels> start;
  for (size_t c = 0; c < kChannels; ++c) {
    span[c] *= Splat(1.0F / ramp.resolution);
    start[c] = ends[0][c] + Splat(0.5F);
  }
  Floats error = Splat(0);
  for (int i = 0; i < 16; ++i) {
    const Floats weight = ramp.WeightOf(fit.steps[i]);
    Color<kChannels> miss;
    for (size_t c = 0; c < kChannels; ++c)
      miss[c] = Floor(FusibleMulAdd(span[c], weight, start[c])) - texels[c][i];
    error += members.Keep(i, Dot(miss, miss));
  }
  fit.error = error;
  return fit;
}

// Puts a line on a format's grid, then refits it to the steps that resulted, `refinements` times.
// A grid has a `ramp`, Snap(line) for its nearest endpoints, and Veto(fit), which may raise the
// error.
template <size_t kChannels, typename Members, typename Grid>
Fit<kChannels> Settle(const Texels<kChannels>& texels, const Members& members,
                      const Cloud<kChannels>& cloud, const Line<kChannels>& line, const Grid& grid,
                      int refinements) {
  Fit<kChannels> best = Assign(texels, members, grid.Snap(line), grid.ramp);
  grid.Veto(best);
  for (int round = 0; round < refinements; ++round) {
    const Line<kChannels> refitted = Regress(cloud, best.steps, grid.ramp.last_step);
    Fit<kChannels> fit = Assign(texels, members, grid.Snap(refitted), grid.ramp);
    grid.Veto(fit);
    if (Nowhere(fit.error < best.error)) break;  // Another round would repeat this one.
    best.KeepBetter(fit);
  }
  return best;
}

template <size_t kChannels, typename Members, typename Grid>
Fit<kChannels> FitLine(const Texels<kChannels>& texels, const Members& members,
                       const Cloud<kChannels>& cloud, const Grid& grid, int refinements) {
  const Line<kChannels> line = GuessLine(cloud, members, grid.ramp.last_step);
  return Settle(texels, members, cloud, line, grid, refinements);
}

}  // namespace tessera::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // TESSERA_COMMON_TEXELS_LINE_FIT_INL_H_
