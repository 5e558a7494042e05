// The indices of a BC6H or BC7 block. Each subset's anchor must lie in the first half of its line,
// because the top bit of its index is not stored.
#if defined(TESSERA_COMMON_TEXELS_BPTC_INDICES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TESSERA_COMMON_TEXELS_BPTC_INDICES_INL_H_
#undef TESSERA_COMMON_TEXELS_BPTC_INDICES_INL_H_
#else
#define TESSERA_COMMON_TEXELS_BPTC_INDICES_INL_H_
#endif

#include <algorithm>
#include <array>

#include "common/texels/bptc.h"
#include "common/texels/line_fit-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tessera::codec::HWY_NAMESPACE {

class Indices {
 public:
  Indices(int bits, int subsets, Words partition)
      : partition_(partition), low_(Word(0)), high_(Word(0)), bits_(bits), subsets_(subsets) {}

  // Takes the steps of the next subset. Returns its endpoints, swapped where the anchor needs it.
  template <size_t kChannels, typename Members>
  HWY_INLINE Ends<kChannels> Add(const Fit<kChannels>& fit, const Members& members) {
    const Words anchor =
        added_ == 0 ? Word(0) : Gather(kShapes[subsets_ - 2][added_].anchor, partition_);
    top_bits_[added_++] = anchor * Word(bits_) + Word(bits_ - 1);
    Plane ones;
    for (int i = 0; i < 16; ++i) ones[i] = members.Keep(i, Splat((1 << bits_) - 1));
    const Words first = PackEight(fit.steps, 0, bits_);
    const Words second = PackEight(fit.steps, 8, bits_);
    const Words at_anchor =
        Select(HasBit(anchor, Word(8)), second, first) >> ((anchor & Word(7)) * Word(bits_));
    const Mask swap = HasBit(at_anchor, Word(1U << (bits_ - 1)));
    low_ = low_ | Select(swap, first ^ PackEight(ones, 0, bits_), first);
    high_ = high_ | Select(swap, second ^ PackEight(ones, 8, bits_), second);
    Ends<kChannels> ends;
    for (size_t c = 0; c < kChannels; ++c) {
      for (int e = 0; e < 2; ++e) ends[e][c] = IfThenElse(swap, fit.ends[1 - e][c], fit.ends[e][c]);
    }
    return ends;
  }

  HWY_INLINE void Put(BitWriter& out) const {
    Words low = low_;
    Words high = high_;
    if (bits_ < 4) {  // Make one 64-bit number of the two halves.
      low = low | ShiftLeftSame(high, 8 * bits_);
      high = ShiftRightSame(high, 32 - 8 * bits_);
    }
    // From the highest down, so that the others stay where they are.
    if (subsets_ == 3) DropBit(Max(top_bits_[1], top_bits_[2]), low, high);
    if (subsets_ > 1) DropBit(Min(top_bits_[1], top_bits_[subsets_ - 1]), low, high);
    DropBit(top_bits_[0], low, high);
    const int count = 16 * bits_ - subsets_;
    out.Put(low, std::min(count, 32));
    out.Put(high, std::max(count - 32, 0));
  }

 private:
  static HWY_INLINE void DropBit(Words position, Words& low, Words& high) {
    const Mask in_high = HasBit(position, Word(32));
    const Words below = (Word(1) << (position & Word(31))) - Word(1);
    const Words keep_low = Select(in_high, Word(~0U), below);
    const Words keep_high = Select(in_high, below, Word(0));
    low = (low & keep_low) | AndNot(keep_low, hn::ShiftRight<1>(low) | hn::ShiftLeft<31>(high));
    high = (high & keep_high) | AndNot(keep_high, hn::ShiftRight<1>(high));
  }

  Words partition_;
  Words low_;  // Texels 0 to 7.
  Words high_;
  std::array<Words, 3> top_bits_;  // Where each anchor's is.
  int bits_;
  int subsets_;
  int added_ = 0;
};

}  // namespace tessera::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // TESSERA_COMMON_TEXELS_BPTC_INDICES_INL_H_
