// BC1 to BC5, which are all made of 8-byte parts: one line of colours, or one channel.
#include <array>

#include "common/texels/encoders.h"
#include "common/texels/palette.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/texels/bc1_to_bc5_encoder.cc"
#include "hwy/foreach_target.h"
// The rest must follow foreach_target.h.
#include "common/texels/byte_grid-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tessera::codec::HWY_NAMESPACE {
namespace {

constexpr std::array<int, 3> kColorBits = {5, 6, 5};

// Indices 0 and 1 are the endpoints, and the steps between them follow.
Plane IndicesOf(const Plane& steps, int last_step, Mask reversed) {
  Plane indices;
  const Floats last = Splat(last_step);
  for (int i = 0; i < 16; ++i) {
    const Floats step = IfThenElse(reversed, last - steps[i], steps[i]);
    indices[i] =
        IfThenZeroElse(step == Splat(0), IfThenElse(step == last, Splat(1), step + Splat(1)));
  }
  return indices;
}

BitWriter PackPart(Words first, Words second, Mask reversed, const Plane& indices, int index_bits) {
  BitWriter out;
  const int end_bits = 32 - 8 * index_bits;
  out.Put(Select(reversed, second, first), end_bits);
  out.Put(Select(reversed, first, second), end_bits);
  out.Put(PackEight(indices, 0, index_bits), 8 * index_bits);
  out.Put(PackEight(indices, 8, index_bits), 8 * index_bits);
  return out;
}

// Endpoints whose first step is nearest to one colour: smooth blocks lie between two grid points.
Ends<3> EndsAround(const Color<3>& color, int last_step) {
  static const std::array<std::array<PairTable, 2>, 2> tables = {
      {{MakePairTable(5, 1, 2), MakePairTable(6, 1, 2)},
       {MakePairTable(5, 1, 3), MakePairTable(6, 1, 3)}}};
  Ends<3> ends;
  for (int c = 0; c < 3; ++c) {
    const int bits = kColorBits[c];
    const Words pair = Gather(tables[last_step - 2][bits - 5], ToWords(Nearest(color[c])));
    for (int e = 0; e < 2; ++e) {
      const Words code = ShiftRightSame(pair, 8 * e) & Word(255);
      ends[e][c] = ToFloats(ShiftLeftSame(code, 8 - bits) | ShiftRightSame(code, 2 * bits - 8));
    }
  }
  return ends;
}

// Four colours (`last_step` 3), or three and a transparent one for the texels left out (2).
template <typename Members>
BitWriter FitColors(const Texels<3>& texels, const Members& members, const Cloud<3>& cloud,
                    int last_step, int refinements, Floats& error) {
  const ByteGrid<3> grid({last_step, last_step}, kColorBits);
  Fit<3> fit = FitLine(texels, members, cloud, grid, refinements);
  fit.KeepBetter(Assign(texels, members, EndsAround(cloud.mean, last_step), grid.ramp));
  error = fit.error;

  std::array<Words, 2> packed = {Word(0), Word(0)};
  for (int e = 0; e < 2; ++e) {
    for (int c = 0; c < 3; ++c) {
      packed[e] = ShiftLeftSame(packed[e], kColorBits[c]) |
                  ShiftRightSame(ToWords(fit.ends[e][c]), 8 - kColorBits[c]);
    }
  }
  const Mask reversed =
      ToFloats(packed[last_step == 3 ? 0 : 1]) < ToFloats(packed[last_step == 3 ? 1 : 0]);
  Plane indices = IndicesOf(fit.steps, last_step, reversed);
  for (int i = 0; i < 16; ++i) indices[i] = members.Keep(i, indices[i] - Splat(3)) + Splat(3);
  return PackPart(packed[0], packed[1], reversed, indices, 2);
}

void EncodeSolidColors(const TaskList& list, Quality quality, FourthColor fourth, int offset) {
  const int refinements = quality == Quality::kHigh ? 4 : 1;
  for (Batch batch(list); batch.Next();) {
    const Texels<3> texels = Unpack<3>(batch.Load(), {0, 1, 2});
    const Cloud<3> cloud = Measure(texels, WholeBlock());
    Floats least;
    batch.Write<8>(FitColors(texels, WholeBlock(), cloud, 3, refinements, least), Everywhere(),
                   offset);
    if (fourth == FourthColor::kInterpolated) continue;
    // Some flat colours are exact only halfway between two endpoints.
    const Mask flat = And(Trace(cloud.scatter) == Splat(0), least > Splat(0));
    const Mask try_three = quality == Quality::kHigh ? Everywhere() : flat;
    if (Nowhere(try_three)) continue;
    Floats error;
    const BitWriter three = FitColors(texels, WholeBlock(), cloud, 2, refinements, error);
    batch.Write<8>(three, And(try_three, error < least), offset);
  }
}

void EncodeColorsWithHoles(const TaskList& list, Quality quality) {
  for (Batch batch(list); batch.Next();) {
    const std::array<Words, 16> words = batch.Load();
    const Texels<3> texels = Unpack<3>(words, {0, 1, 2});
    Subset solid;
    for (int i = 0; i < 16; ++i) solid.has[i] = HasBit(words[i], Word(1U << 31));
    Floats error;
    batch.Write<8>(FitColors(texels, solid, Measure(texels, solid), 2,
                             quality == Quality::kHigh ? 4 : 1, error),
                   Everywhere());
  }
}

void EncodeColorLanes(const TaskList& list, Quality quality, FourthColor fourth, int offset) {
  if (fourth != FourthColor::kTransparent) return EncodeSolidColors(list, quality, fourth, offset);
  TaskList solid(list.texel_pitch());
  TaskList holed(list.texel_pitch());
  for (Task* task : list.tasks()) {
    (CommonBits(*task, list.texel_pitch()).in_all >> 31 != 0 ? solid : holed).Add(task);
  }
  EncodeSolidColors(solid, quality, fourth, offset);
  EncodeColorsWithHoles(holed, quality);
}

// Signed values are fitted as 0 to 254.
constexpr int kSignedBias = 127;

// Eight steps, or six with the texels left out (the extremes) at indices 6 and 7.
template <typename Members>
BitWriter PackChannel(const Plane& values, const Members& members, const Fit<1>& fit, int last_step,
                      int bias) {
  const Floats first = fit.ends[0][0];
  const Floats second = fit.ends[1][0];
  const Mask reversed = last_step == 7 ? first < second : second < first;
  Plane indices = IndicesOf(fit.steps, last_step, reversed);
  if (last_step == 5) {
    for (int i = 0; i < 16; ++i) {
      const Floats extreme = IfThenElse(values[i] == Splat(0), Splat(6), Splat(7));
      indices[i] = members.Keep(i, indices[i] - extreme) + extreme;
    }
  }
  return PackPart(ToWords(first - Splat(bias)) & Word(255),
                  ToWords(second - Splat(bias)) & Word(255), reversed, indices, 3);
}

// Least squares keeps to the steps it starts from. Moving the endpoints finds other ones.
void SearchNearby(const Texels<1>& texels, const Cloud<1>& cloud, const ByteGrid<1>& grid,
                  Fit<1>& fit) {
  Line<1> line = Regress(cloud, fit.steps, grid.ramp.last_step);
  const Ends<1> start = fit.ends;
  const Floats stride = Max((start[1][0] - start[0][0]) * Splat(0.05F), Splat(1));
  line.both = Splat(0);
  for (int move = 0; move < 9; ++move) {
    const std::array<int, 2> by = {move % 3 - 1, move / 3 - 1};
    for (int e = 0; e < 2; ++e) line.ends[e][0] = start[e][0] + stride * Splat(by[e]);
    if (by[0] != 0 || by[1] != 0)
      fit.KeepBetter(Settle(texels, WholeBlock(), cloud, line, grid, 1));
  }
}

void EncodeChannelLanes(const TaskList& list, Quality quality, int channel, bool is_signed,
                        int offset) {
  const int bias = is_signed ? kSignedBias : 0;
  const int top = is_signed ? 2 * kSignedBias : 255;
  const bool high = quality == Quality::kHigh;
  for (Batch batch(list); batch.Next();) {
    Texels<1> texels = Unpack<1>(batch.Load(), {channel});
    Plane& values = texels[0];
    Subset inner;
    Mask try_six = high ? Everywhere() : Not(Everywhere());
    for (int i = 0; i < 16; ++i) {
      if (is_signed) {  // -128 means the same as -127.
        const Floats shift = IfThenElse(values[i] > Splat(127), Splat(bias - 256), Splat(bias));
        values[i] = Max(values[i] + shift, Splat(0));
      }
      inner.has[i] = And(values[i] > Splat(0), values[i] < Splat(top));
      try_six = Or(try_six, Not(inner.has[i]));
    }

    ByteGrid<1> grid({7, 7}, {8}, {}, top);
    grid.KeepExtremes(0, values, WholeBlock());
    const Cloud<1> cloud = Measure(texels, WholeBlock());
    Fit<1> eight = FitLine(texels, WholeBlock(), cloud, grid, 1);
    if (high) SearchNearby(texels, cloud, grid, eight);
    batch.Write<8>(PackChannel(values, WholeBlock(), eight, 7, bias), Everywhere(), offset);

    try_six = And(try_six, eight.error > Splat(0));
    if (Nowhere(try_six)) continue;
    const Fit<1> six =
        FitLine(texels, inner, Measure(texels, inner), ByteGrid<1>({5, 5}, {8}, {}, top), 1);
    batch.Write<8>(PackChannel(values, inner, six, 5, bias), And(try_six, six.error < eight.error),
                   offset);
  }
}

void EncodeExplicitAlphaLanes(const TaskList& list) {
  for (Batch batch(list); batch.Next();) {
    Plane alpha = Unpack<1>(batch.Load(), {3})[0];
    for (Floats& value : alpha) value = Nearest(value * Splat(15.0F / 255));
    BitWriter out;
    out.Put(PackEight(alpha, 0, 4), 32);
    out.Put(PackEight(alpha, 8, 4), 32);
    batch.Write<8>(out, Everywhere());
  }
}

}  // namespace
}  // namespace tessera::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::codec {

HWY_EXPORT(EncodeColorLanes);
HWY_EXPORT(EncodeChannelLanes);
HWY_EXPORT(EncodeExplicitAlphaLanes);

void EncodeColorPart(const TaskList& list, Quality quality, FourthColor fourth, int offset) {
  HWY_DYNAMIC_DISPATCH(EncodeColorLanes)(list, quality, fourth, offset);
}

void EncodeChannelPart(const TaskList& list, Quality quality, int channel, bool is_signed,
                       int offset) {
  HWY_DYNAMIC_DISPATCH(EncodeChannelLanes)(list, quality, channel, is_signed, offset);
}

void EncodeExplicitAlphaPart(const TaskList& list) {
  HWY_DYNAMIC_DISPATCH(EncodeExplicitAlphaLanes)(list);
}

}  // namespace tessera::codec
#endif  // HWY_ONCE
