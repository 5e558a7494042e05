// Vectors that hold one block in each lane, and the way of texels in and of bits out.
//
// Every instruction set must give the same bytes. So the encoders use only operations that IEEE 754
// defines exactly, never make a NaN, and never let one lane's result depend on another lane.
// Highway compiles the -inl.h files once for each instruction set, hence their include guards.
#if defined(TESSERA_COMMON_TEXELS_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TESSERA_COMMON_TEXELS_LANES_INL_H_
#undef TESSERA_COMMON_TEXELS_LANES_INL_H_
#else
#define TESSERA_COMMON_TEXELS_LANES_INL_H_
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "common/texels/task.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tessera::codec::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using WordTag = hn::RebindToUnsigned<FloatTag>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Words = hn::Vec<WordTag>;
using Mask = hn::Mask<FloatTag>;
inline constexpr size_t kLanes = hn::MaxLanes(FloatTag());

// One value for each texel of a block.
using Plane = std::array<Floats, 16>;
template <size_t kChannels>
using Texels = std::array<Plane, kChannels>;
template <size_t kChannels>
using Color = std::array<Floats, kChannels>;

HWY_INLINE Floats Splat(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Words Word(uint32_t value) { return hn::Set(WordTag(), value); }
HWY_INLINE Floats ToFloats(Words v) { return ConvertTo(FloatTag(), BitCast(IntTag(), v)); }
// Of whole numbers below 2^22 in size, in two's complement.
HWY_INLINE Words ToWords(Floats v) {
  const Floats shifter = Splat(0x1.8p23F);
  return BitCast(WordTag(), v + shifter) - BitCast(WordTag(), shifter);
}
HWY_INLINE Words Select(Mask mask, Words yes, Words no) {
  return IfThenElse(RebindMask(WordTag(), mask), yes, no);
}
HWY_INLINE Mask HasBit(Words v, Words bit) { return RebindMask(FloatTag(), TestBit(v, bit)); }
template <size_t kSize>
HWY_INLINE Words Gather(const std::array<uint32_t, kSize>& table, Words index) {
  return GatherIndex(WordTag(), table.data(), BitCast(IntTag(), index));
}
HWY_INLINE Mask Everywhere() { return FirstN(FloatTag(), kLanes); }
HWY_INLINE bool Nowhere(Mask mask) { return AllFalse(FloatTag(), mask); }
HWY_INLINE Floats Nearest(Floats v) { return Floor(v + Splat(0.5F)); }
// a * b + c, which some CPUs round once and others twice: only for where that cannot matter.
HWY_INLINE Floats FusibleMulAdd(Floats a, Floats b, Floats c) { return MulAdd(a, b, c); }

// Braces would leave NEON's vectors uninitialised.
template <size_t kChannels>
HWY_INLINE Color<kChannels> Black() {
  Color<kChannels> color;
  for (Floats& value : color) value = Splat(0);
  return color;
}

template <size_t kChannels>
HWY_INLINE Floats Dot(const Color<kChannels>& a, const Color<kChannels>& b) {
  Floats sum = a[0] * b[0];
  for (size_t c = 1; c < kChannels; ++c) sum += a[c] * b[c];
  return sum;
}

template <size_t kChannels>
HWY_INLINE Color<kChannels> TexelOf(const Texels<kChannels>& texels, int i) {
  Color<kChannels> color;
  for (size_t c = 0; c < kChannels; ++c) color[c] = texels[c][i];
  return color;
}

// Builds blocks from their lowest bit.
class BitWriter {
 public:
  BitWriter() {
    for (Words& word : words_) word = Word(0);
  }

  // `value` must fit in `count` bits.
  HWY_INLINE void Put(Words value, int count) {
    if (count == 0) return;
    const int shift = used_ % 32;
    Words* word = &words_[used_ / 32];
    word[0] = word[0] | ShiftLeftSame(value, shift);
    if (shift + count > 32) word[1] = ShiftRightSame(value, 32 - shift);
    used_ += count;
  }

  Words word(int i) const { return words_[i]; }

 private:
  std::array<Words, 4> words_;
  int used_ = 0;
};

// Eight of a block's indices, from texel `first` on, as consecutive fields.
HWY_INLINE Words PackEight(const Plane& indices, int first, int bits) {
  const Floats radix = Splat(1 << bits);
  Floats low = indices[first + 3];
  Floats high = indices[first + 7];
  for (int i = 2; i >= 0; --i) {
    low = FusibleMulAdd(low, radix, indices[first + i]);
    high = FusibleMulAdd(high, radix, indices[first + 4 + i]);
  }
  return ToWords(low) | ShiftLeftSame(ToWords(high), 4 * bits);
}

// Walks a list of tasks, a vector of them at a time. The last task fills any spare lanes.
class Batch {
 public:
  explicit Batch(const TaskList& list) : rest_(list.tasks()), texel_pitch_(list.texel_pitch()) {}

  // Moves to the next tasks, if there are any.
  bool Next() {
    if (rest_.empty()) return false;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      tasks_[lane] = rest_[std::min(lane, rest_.size() - 1)];
    }
    rest_ = rest_.subspan(std::min(kLanes, rest_.size()));
    return true;
  }

  // The blocks' texels as 32-bit words, row by row. Wider texels take several groups of 16 bytes
  // to a row, and a call for each.
  std::array<Words, 16> Load(size_t group = 0) const {
    HWY_ALIGN uint32_t rows[4][4 * kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const std::byte* texels = tasks_[lane]->texels + 16 * group;
      for (size_t y = 0; y < 4; ++y) std::memcpy(&rows[y][4 * lane], texels + y * texel_pitch_, 16);
    }
    std::array<Words, 16> words;
    for (size_t y = 0; y < 4; ++y) {
      Words* row = &words[4 * y];
      LoadInterleaved4(WordTag(), rows[y], row[0], row[1], row[2], row[3]);
    }
    return words;
  }

  Floats Get(float Task::* field) const {
    HWY_ALIGN float values[kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) values[lane] = tasks_[lane]->*field;
    return hn::Load(FloatTag(), values);
  }

  void Set(float Task::* field, Floats v) const {
    HWY_ALIGN float values[kLanes];
    Store(v, FloatTag(), values);
    for (size_t lane = 0; lane < kLanes; ++lane) tasks_[lane]->*field = values[lane];
  }

  // Writes the first kBytes of `bits`, `offset` bytes into the blocks of the lanes named.
  template <size_t kBytes>
  void Write(const BitWriter& bits, Mask lanes, int offset = 0) const {
    HWY_ALIGN uint32_t blocks[4 * kLanes];
    StoreInterleaved4(bits.word(0), bits.word(1), bits.word(2), bits.word(3), WordTag(), blocks);
    uint64_t chosen = 0;
    StoreMaskBits(FloatTag(), lanes, reinterpret_cast<uint8_t*>(&chosen));
    for (; chosen != 0; chosen &= chosen - 1) {
      const int lane = std::countr_zero(chosen);
      std::memcpy(tasks_[lane]->block + offset, &blocks[4 * lane], kBytes);
    }
  }

  // Writes those blocks that beat `least_error`, and lowers it.
  void Offer(const BitWriter& bits, Floats error, Floats& least_error) const {
    Write<16>(bits, error < least_error);
    least_error = Min(error, least_error);
  }

 private:
  std::span<Task* const> rest_;
  size_t texel_pitch_;
  std::array<Task*, kLanes> tasks_;
};

// The given channels of 8-bit RGBA texels.
template <size_t kChannels>
HWY_INLINE Texels<kChannels> Unpack(const std::array<Words, 16>& words,
                                    const std::array<int, kChannels>& channels) {
  Texels<kChannels> texels;
  for (int i = 0; i < 16; ++i) {
    const Words texel = words[i];
    for (size_t c = 0; c < kChannels; ++c)
      texels[c][i] = ToFloats(ShiftRightSame(texel, 8 * channels[c]) & Word(255));
  }
  return texels;
}

}  // namespace tessera::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // TESSERA_COMMON_TEXELS_LANES_INL_H_
