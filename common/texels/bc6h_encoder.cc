// BC6H. Lines are fitted to the bit patterns of the half floats, as the format interpolates them,
// so errors are relative. Each block takes the most precise mode whose differences can hold it.
#include <array>

#include "common/texels/bc6h_modes.h"
#include "common/texels/encoders.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/texels/bc6h_encoder.cc"
#include "hwy/foreach_target.h"
// The rest must follow foreach_target.h.
#include "common/texels/bptc_indices-inl.h"
#include "common/texels/partition_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tessera::codec::HWY_NAMESPACE {
namespace {

constexpr int kHalfInfinity = 0x7C00;

// Into kBc6hModes, from the most precise.
constexpr std::array<int, 4> kModesOfOne = {13, 12, 11, 10};
constexpr std::array<int, 10> kModesOfTwo = {2, 3, 4, 0, 5, 6, 7, 8, 1, 9};

// From half floats to the integers that the format interpolates. Infinities become the channel's
// extremes in the block and NaN its least, so that they do not drag the other texels along.
Plane FromHalves(const std::array<Words, 16>& halves, bool is_signed) {
  const Floats largest = Splat(kHalfInfinity - 1);
  Plane values;
  Floats low = Splat(kHalfInfinity);
  Floats high = Neg(low);
  for (int i = 0; i < 16; ++i) {
    const Floats size = ToFloats(halves[i] & Word(0x7FFF));
    values[i] = IfThenElse(HasBit(halves[i], Word(0x8000)), Neg(size), size);
    low = IfThenElse(size <= largest, Min(low, values[i]), low);
    high = IfThenElse(size <= largest, Max(high, values[i]), high);
  }
  const Mask none_finite = high < low;
  const Floats for_nan = IfThenZeroElse(none_finite, low);
  low = IfThenElse(none_finite, Neg(largest), low);
  high = IfThenElse(none_finite, largest, high);
  for (Floats& value : values) {
    value = IfThenElse(Abs(value) > Splat(kHalfInfinity), for_nan, Clamp(value, low, high));
    if (!is_signed) value = Max(value, Splat(0));
    const Floats size = Ceil(Abs(value) * Splat(is_signed ? 32 : 64) / Splat(31));
    value = IfThenElse(value < Splat(0), Neg(size), size);
  }
  return values;
}

Texels<3> LoadHalves(const Batch& batch, bool is_signed) {
  const std::array<std::array<Words, 16>, 2> groups = {batch.Load(0), batch.Load(1)};
  Texels<3> texels;
  for (int c = 0; c < 3; ++c) {
    std::array<Words, 16> halves;
    for (int i = 0; i < 16; ++i) {
      const Words pair = groups[i % 4 / 2][i / 4 * 4 + i % 2 * 2 + c / 2];
      halves[i] = c == 1 ? hn::ShiftRight<16>(pair) : pair;
    }
    texels[c] = FromHalves(halves, is_signed);
  }
  return texels;
}

// A little more than the block's range in each channel. A line that ran on beyond it would be off
// by whole stops, and show as a bright speck.
Ends<3> BoundsOf(const Texels<3>& texels) {
  const Floats slack = Splat(128);
  Ends<3> bounds = {TexelOf(texels, 0), TexelOf(texels, 0)};
  for (int c = 0; c < 3; ++c) {
    for (const Floats value : texels[c]) {
      bounds[0][c] = Min(bounds[0][c], value - slack);
      bounds[1][c] = Max(bounds[1][c], value + slack);
    }
  }
  return bounds;
}

class HdrGrid {
 public:
  HdrGrid(const Bc6hMode& mode, bool is_signed, const Ends<3>& bounds)
      : ramp{(1 << mode.index_bits()) - 1, 64},
        bounds_(bounds),
        spacing_(1 << (16 - mode.endpoint_bits)),
        top_(is_signed ? 0x7FFF : 0xFFFF),
        bottom_(is_signed ? -top_ : 0) {}

  // What the block stores for an endpoint.
  Floats CodeOf(Floats value) const {
    const Floats size = Abs(Clamp(Nearest(value), Splat(bottom_), Splat(top_)));
    const Floats code = Floor(size * Splat(1.0F / spacing_));
    return IfThenElse(value < Splat(0), Neg(code), code);
  }

  Ends<3> Snap(const Line<3>& line) const {
    Ends<3> ends;
    for (int c = 0; c < 3; ++c) {
      ends[0][c] = NearestEnd(Clamp(line.ends[0][c], bounds_[0][c], bounds_[1][c]));
      const Floats wanted = line.ends[1][c] + line.Recoil() * (ends[0][c] - line.ends[0][c]);
      ends[1][c] = NearestEnd(Clamp(wanted, bounds_[0][c], bounds_[1][c]));
    }
    return ends;
  }

  static void Veto(Fit<3>& /*fit*/) {}

  Ramp ramp;

 private:
  // A code stands for the middle of its interval, but the outermost for the ends of the range.
  Floats NearestEnd(Floats value) const {
    const Floats code = Abs(CodeOf(value));
    const int last_code = top_ / spacing_;
    const int to_middle = spacing_ / 2;
    Floats size = IfThenZeroElse(code == Splat(0), code * Splat(spacing_) + Splat(to_middle));
    size = IfThenElse(code == Splat(last_code), Splat(top_), size);
    return IfThenElse(value < Splat(0), Neg(size), size);
  }

  Ends<3> bounds_;
  int spacing_;
  int top_;
  int bottom_;
};

// Whether endpoints could be close enough for a mode, whichever of the first two comes first.
template <size_t kSubsets>
Mask MightHold(const Bc6hMode& mode, const std::array<Line<3>, kSubsets>& lines) {
  if (!mode.has_deltas()) return Everywhere();
  Mask either = Not(Everywhere());
  for (const Color<3>& base : lines[0].ends) {
    Mask holds = Everywhere();
    for (int c = 0; c < 3; ++c) {
      const Floats reach =
          Splat(((1 << (mode.delta_bits[c] - 1)) + 1) << (16 - mode.endpoint_bits));
      for (const Line<3>& line : lines) {
        for (const Color<3>& end : line.ends) holds = And(holds, Abs(end[c] - base[c]) < reach);
      }
    }
    either = Or(either, holds);
  }
  return either;
}

// Clears the lanes of `holds` whose differences are too large for the mode.
BitWriter Pack(const Bc6hMode& mode, const HdrGrid& grid, std::span<const Ends<3>> ends,
               Words partition, const Indices& indices, Mask& holds) {
  Words fields[4][3];
  for (int c = 0; c < 3; ++c) {
    const Floats base = grid.CodeOf(ends[0][0][c]);
    const Floats reach = Splat(1 << (mode.delta_bits[c] - 1));
    for (int e = 0; e < 2 * mode.subsets; ++e) {
      Floats code = grid.CodeOf(ends[e / 2][e % 2][c]);
      if (e > 0 && mode.has_deltas()) {
        code -= base;
        holds = And(holds, And(code >= Neg(reach), code < reach));
      }
      fields[e][c] = ToWords(code);
    }
  }
  BitWriter out;
  out.Put(Word(mode.code), mode.code_bits());
  for (const Bc6hLayout::Run& run : mode.layout.runs()) {
    out.Put(ShiftRightSame(fields[run.endpoint][run.channel], run.first_bit) &
                Word((1U << run.bits) - 1),
            run.bits);
  }
  out.Put(partition, mode.subsets == 2 ? 5 : 0);
  indices.Put(out);
  return out;
}

// Offers each block in the first of `modes` that holds them.
template <size_t kSubsets, typename Members>
void TryModes(const Batch& batch, const Texels<3>& texels,
              const std::array<Members, kSubsets>& members, Words partition,
              std::span<const int> modes, bool is_signed, int refinements, Floats& least_error) {
  std::array<Cloud<3>, kSubsets> clouds;
  std::array<Line<3>, kSubsets> lines;
  for (size_t s = 0; s < kSubsets; ++s) {
    clouds[s] = Measure(texels, members[s]);
    lines[s] = GuessLine(clouds[s], members[s], kSubsets == 1 ? 15 : 7);
  }
  const Ends<3> bounds = BoundsOf(texels);
  Mask pending = least_error > Splat(0);
  for (const int number : modes) {
    const Bc6hMode& mode = kBc6hModes[number];
    Mask holds = And(pending, MightHold(mode, lines));
    if (Nowhere(holds)) continue;
    const HdrGrid grid(mode, is_signed, bounds);
    Indices indices(mode.index_bits(), kSubsets, partition);
    std::array<Ends<3>, kSubsets> ends;
    Floats error = Splat(0);
    for (size_t s = 0; s < kSubsets; ++s) {
      const Fit<3> fit = Settle(texels, members[s], clouds[s], lines[s], grid, refinements);
      ends[s] = indices.Add(fit, members[s]);
      error += fit.error;
    }
    const BitWriter bits = Pack(mode, grid, ends, partition, indices, holds);
    batch.Offer(bits, IfThenElse(holds, error, Splat(kUnusable)), least_error);
    pending = AndNot(holds, pending);
  }
}

void EncodeBc6hLanes(const TaskList& list, Quality quality, bool is_signed) {
  const bool high = quality == Quality::kHigh;
  const int refinements = high ? 2 : 0;
  for (Batch batch(list); batch.Next();) {
    const Texels<3> texels = LoadHalves(batch, is_signed);
    Floats least_error = Splat(kUnusable);
    TryModes<1, WholeBlock>(batch, texels, {}, Word(0), kModesOfOne, is_signed, refinements,
                            least_error);
    if (Nowhere(least_error > Splat(0))) continue;

    std::array<Floats, 4> ranking;
    const std::span<Floats> best(ranking.data(), high ? ranking.size() : 1);
    PartitionSearch(Measure(texels, WholeBlock())).Rank<2>(32, /*index_bits=*/3, best);
    for (const Floats entry : best) {
      const Words partition = PartitionSearch::PartitionOf(entry);
      TryModes<2, Subset>(batch, texels, {SubsetOf(2, partition, 0), SubsetOf(2, partition, 1)},
                          partition, kModesOfTwo, is_signed, refinements, least_error);
    }
  }
}

}  // namespace
}  // namespace tessera::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::codec {

HWY_EXPORT(EncodeBc6hLanes);

void EncodeBc6h(const TaskList& list, Quality quality, bool is_signed) {
  HWY_DYNAMIC_DISPATCH(EncodeBc6hLanes)(list, quality, is_signed);
}

}  // namespace tessera::codec
#endif  // HWY_ONCE
