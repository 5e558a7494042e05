// The endpoints that the 8-bit formats can store.
#if defined(TESSERA_COMMON_TEXELS_BYTE_GRID_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TESSERA_COMMON_TEXELS_BYTE_GRID_INL_H_
#undef TESSERA_COMMON_TEXELS_BYTE_GRID_INL_H_
#else
#define TESSERA_COMMON_TEXELS_BYTE_GRID_INL_H_
#endif

#include <array>
#include <span>

#include "common/texels/line_fit-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tessera::codec::HWY_NAMESPACE {

// The lowest bits that two endpoints may have, the same in all their channels.
using ParityPair = std::array<int, 2>;

template <size_t kChannels>
class ByteGrid {
 public:
  // `bits` includes the parity bit, if `parities` lists any.
  ByteGrid(Ramp steps, const std::array<int, kChannels>& bits,
           std::span<const ParityPair> parities = {}, int top = 255)
      : ramp(steps), bits_(bits), parities_(parities), top_(top) {}

  // Texels that are 0 or `top` in one channel must decode to just that.
  template <typename Members>
  void KeepExtremes(size_t channel, const Plane& values, const Members& members) {
    exact_channel_ = channel;
    Floats lows = Splat(0);
    Floats highs = Splat(0);
    for (int i = 0; i < 16; ++i) {
      const Floats low = members.Keep(i, IfThenElseZero(values[i] == Splat(0), Splat(1)));
      const Floats high = members.Keep(i, IfThenElseZero(values[i] == Splat(top_), Splat(1)));
      extremes_[i] = high - low;
      lows += low;
      highs += high;
    }
    has_low_ = lows > Splat(0);
    has_high_ = highs > Splat(0);
  }

  Ends<kChannels> Snap(const Line<kChannels>& line) const {
    Floats least;
    if (parities_.empty()) return SnapTo(line, {0, 0}, least);
    Ends<kChannels> best = SnapTo(line, parities_[0], least);
    for (const ParityPair& parity : parities_.subspan(1)) {
      Floats cost;
      const Ends<kChannels> ends = SnapTo(line, parity, cost);
      const Mask better = cost < least;
      least = Min(cost, least);
      for (size_t c = 0; c < kChannels; ++c) {
        for (int e = 0; e < 2; ++e) best[e][c] = IfThenElse(better, ends[e][c], best[e][c]);
      }
    }
    return best;
  }

  // Rules out a fit that moves an extreme. Snap() sees to it that a lone channel's never does.
  void Veto(Fit<kChannels>& fit) const {
    if (kChannels == 1 || exact_channel_ >= kChannels) return;
    const Floats start = fit.ends[0][exact_channel_];
    const Floats span = (fit.ends[1][exact_channel_] - start) * Splat(1.0F / ramp.resolution);
    Floats moved = Splat(0);
    for (int i = 0; i < 16; ++i) {
      const Floats decoded = Nearest(span * ramp.WeightOf(fit.steps[i]) + start);
      moved += extremes_[i] * (Max(extremes_[i], Splat(0)) * Splat(top_) - decoded);
    }
    fit.error = IfThenElse(moved > Splat(0), Splat(kUnusable), fit.error);
  }

  Ramp ramp;

 private:
  HWY_INLINE Floats NearestEnd(Floats value, int bits, int parity) const {
    const int stride = parities_.empty() ? 1 : 2;
    const int last = top_ >> (8 - bits);
    const float scale = static_cast<float>(last) / static_cast<float>(top_ * stride);
    const Floats rank = Floor(value * Splat(scale) + Splat(parity == 1 ? 0.0F : 0.5F));
    const int last_rank = last / stride;
    const Floats code =
        FusibleMulAdd(Clamp(rank, Splat(0), Splat(last_rank)), Splat(stride), Splat(parity));
    // A decoder widens by repeating the top bits.
    return Floor(code * Splat(static_cast<float>((65536 >> bits) + (65536 >> (2 * bits))) / 256));
  }

  HWY_INLINE Ends<kChannels> SnapTo(const Line<kChannels>& line, ParityPair parity,
                                    Floats& cost) const {
    Ends<kChannels> ends;
    const Floats recoil = line.Recoil();
    cost = Splat(0);
    for (size_t c = 0; c < kChannels; ++c) {
      const Floats first = line.ends[0][c];
      const Floats second = line.ends[1][c];
      const bool exact = c == exact_channel_;
      ends[0][c] =
          NearestEnd(exact ? Pin(first, first <= second, first) : first, bits_[c], parity[0]);
      const Floats d0 = ends[0][c] - first;
      const Floats wanted = second + recoil * d0;
      ends[1][c] =
          NearestEnd(exact ? Pin(second, second < first, wanted) : wanted, bits_[c], parity[1]);
      const Floats d1 = ends[1][c] - second;
      cost += (line.first * d0 + (line.both + line.both) * d1) * d0 + line.second * d1 * d1;
      if (exact) {
        cost += Splat(1e5F) * (Abs(Pin(first, first <= second, ends[0][c]) - ends[0][c]) +
                               Abs(Pin(second, second < first, ends[1][c]) - ends[1][c]));
      }
    }
    return ends;
  }

  // The extreme that an endpoint has to be, if any.
  HWY_INLINE Floats Pin(Floats end, Mask is_lower, Floats otherwise) const {
    const Mask to_low = And(has_low_, Or(is_lower, end < Splat(0.5F)));
    const Mask to_high = And(has_high_, Or(Not(is_lower), end > Splat(top_ - 0.5F)));
    return IfThenZeroElse(to_low, IfThenElse(to_high, Splat(top_), otherwise));
  }

  std::array<int, kChannels> bits_;
  std::span<const ParityPair> parities_;
  int top_;
  size_t exact_channel_ = kChannels;
  Plane extremes_;  // -1 where a texel is 0, 1 where it is `top`.
  Mask has_low_;
  Mask has_high_;
};

}  // namespace tessera::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // TESSERA_COMMON_TEXELS_BYTE_GRID_INL_H_
