// Encodes blocks in a given BC7 mode.
#if defined(TESSERA_COMMON_TEXELS_BC7_FIT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TESSERA_COMMON_TEXELS_BC7_FIT_INL_H_
#undef TESSERA_COMMON_TEXELS_BC7_FIT_INL_H_
#else
#define TESSERA_COMMON_TEXELS_BC7_FIT_INL_H_
#endif

#include <array>
#include <span>

#include "common/texels/bc7_modes.h"
#include "common/texels/bptc_indices-inl.h"
#include "common/texels/byte_grid-inl.h"
#include "common/texels/partition_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tessera::codec::HWY_NAMESPACE {

// Templates here take 3 channels for opaque blocks and 4 for the others.
struct Encoding {
  BitWriter bits;
  Floats error;
};

HWY_INLINE Ramp RampOf(int index_bits) { return {(1 << index_bits) - 1, 64}; }

// Writes all that comes before the indices. `variant` is the partition, or rotation and selector.
HWY_INLINE void PutEnds(int number, Words variant, std::span<const Ends<4>> ends, BitWriter& out) {
  const Bc7Mode& mode = kBc7Modes[number];
  out.Put(Word(1U << number), number + 1);
  out.Put(variant, mode.partition_bits + mode.rotation_bits + mode.selector_bits);
  for (int c = 0; c < (mode.alpha_bits == 0 ? 3 : 4); ++c) {
    const int bits = c < 3 ? mode.color_bits : mode.alpha_bits;
    for (const Ends<4>& pair : ends) {
      for (const Color<4>& end : pair) out.Put(ShiftRightSame(ToWords(end[c]), 8 - bits), bits);
    }
  }
  if (mode.parity == Parity::kNone) return;
  for (const Ends<4>& pair : ends) {
    for (int e = 0; e < (mode.parity == Parity::kEachEndpoint ? 2 : 1); ++e) {
      out.Put(ShiftRightSame(ToWords(pair[e][0]), 7 - mode.color_bits) & Word(1), 1);
    }
  }
}

template <size_t kChannels>
HWY_INLINE Ends<4> WithAlpha(const Ends<kChannels>& ends, const Ends<1>& otherwise) {
  Ends<4> full;
  for (int e = 0; e < 2; ++e) {
    for (size_t c = 0; c < 4; ++c) full[e][c] = c < kChannels ? ends[e][c] : otherwise[e][0];
  }
  return full;
}

// One subset of a mode whose channels share their indices.
template <size_t kChannels, typename Members>
HWY_INLINE Ends<4> FitSubset(const Bc7Mode& mode, const Texels<kChannels>& texels,
                             const Members& members, const Cloud<kChannels>& cloud, int refinements,
                             Indices& indices, Floats& error) {
  static constexpr std::array<ParityPair, 4> kPairs = {{{1, 1}, {0, 0}, {0, 1}, {1, 0}}};
  size_t pairs = mode.parity == Parity::kNone ? 0 : mode.parity == Parity::kEachSubset ? 2 : 4;
  if (kChannels == 3 && mode.alpha_bits > 0) pairs = 1;  // An alpha of 255 is odd.
  std::array<int, kChannels> bits;
  bits.fill(mode.color_bits + (pairs > 0 ? 1 : 0));
  ByteGrid<kChannels> grid(RampOf(mode.index_bits), bits, {kPairs.data(), pairs});
  if constexpr (kChannels == 4) grid.KeepExtremes(3, texels[3], members);
  const Fit<kChannels> fit = FitLine(texels, members, cloud, grid, refinements);
  error += fit.error;
  return WithAlpha(indices.Add(fit, members), {{{Splat(255)}, {Splat(255)}}});
}

// Mode 6.
template <size_t kChannels>
HWY_FLATTEN Encoding FitOneLine(const Texels<kChannels>& texels, const Cloud<kChannels>& cloud,
                                int refinements) {
  Encoding encoding = {BitWriter(), Splat(0)};
  Indices indices(kBc7Modes[6].index_bits, 1, Word(0));
  const Ends<4> ends =
      FitSubset(kBc7Modes[6], texels, WholeBlock(), cloud, refinements, indices, encoding.error);
  PutEnds(6, Word(0), {&ends, 1}, encoding.bits);
  indices.Put(encoding.bits);
  return encoding;
}

// Modes 0 to 3, and 7.
template <size_t kChannels>
Encoding FitPartition(int number, const Texels<kChannels>& texels, Words partition,
                      int refinements) {
  const Bc7Mode& mode = kBc7Modes[number];
  Encoding encoding = {BitWriter(), Splat(0)};
  Indices indices(mode.index_bits, mode.subsets, partition);
  std::array<Ends<4>, 3> ends;
  for (int s = 0; s < mode.subsets; ++s) {
    const Subset members = SubsetOf(mode.subsets, partition, s);
    ends[s] = FitSubset(mode, texels, members, Measure(texels, members), refinements, indices,
                        encoding.error);
  }
  PutEnds(number, partition, std::span(ends).first(mode.subsets), encoding.bits);
  indices.Put(encoding.bits);
  return encoding;
}

// Modes 4 and 5, which give one channel a line of its own.
class SplitBlock {
 public:
  SplitBlock(const std::array<Words, 16>& words, int lone_channel, bool opaque)
      : others_(Unpack<3>(words, {lone_channel == 0 ? 3 : 0, lone_channel == 1 ? 3 : 1,
                                  lone_channel == 2 ? 3 : 2})),
        lone_(Unpack<1>(words, {lone_channel})),
        others_cloud_(Measure(others_, WholeBlock())),
        lone_cloud_(Measure(lone_, WholeBlock())),
        lone_channel_(lone_channel),
        opaque_(opaque) {}

  Encoding FitMode(int number, int selector, int refinements) const {
    const Bc7Mode& mode = kBc7Modes[number];
    const std::array<int, 2> index_bits = {mode.index_bits, mode.second_index_bits};
    ByteGrid<3> others_grid(RampOf(index_bits[selector]),
                            {mode.color_bits, mode.color_bits, mode.color_bits});
    ByteGrid<1> lone_grid(RampOf(index_bits[1 - selector]), {mode.alpha_bits});
    if (lone_channel_ == 3) {
      lone_grid.KeepExtremes(0, lone_[0], WholeBlock());
    } else if (!opaque_) {
      others_grid.KeepExtremes(lone_channel_, others_[lone_channel_], WholeBlock());
    }
    const Fit<3> others = FitLine(others_, WholeBlock(), others_cloud_, others_grid, refinements);
    const Fit<1> lone = FitLine(lone_, WholeBlock(), lone_cloud_, lone_grid, refinements);

    std::array<Indices, 2> indices = {Indices(index_bits[0], 1, Word(0)),
                                      Indices(index_bits[1], 1, Word(0))};
    const Ends<4> ends = WithAlpha(indices[selector].Add(others, WholeBlock()),
                                   indices[1 - selector].Add(lone, WholeBlock()));
    Encoding encoding = {BitWriter(), others.error + lone.error};
    PutEnds(number, Word((lone_channel_ + 1) % 4 | selector << 2), {&ends, 1}, encoding.bits);
    for (const Indices& set : indices) set.Put(encoding.bits);
    return encoding;
  }

 private:
  Texels<3> others_;  // With alpha in the place of the lone channel.
  Texels<1> lone_;
  Cloud<3> others_cloud_;
  Cloud<1> lone_cloud_;
  int lone_channel_;
  bool opaque_;
};

}  // namespace tessera::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // TESSERA_COMMON_TEXELS_BC7_FIT_INL_H_
