// BC7: which modes are tried on which blocks.
//
// All blocks start in mode 6. Each later pass gathers those whose error is still worth its cost
// into full vectors, so that one hard block does not make its neighbours pay. Errors are sums of
// squares over a block: 48 is a miss of 1 in every texel's red, green and blue.
#include <array>
#include <cstring>

#include "common/texels/encoders.h"
#include "common/texels/palette.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/texels/bc7_encoder.cc"
#include "hwy/foreach_target.h"
// The rest must follow foreach_target.h.
#include "common/texels/bc7_fit-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tessera::codec::HWY_NAMESPACE {
namespace {

template <size_t kChannels>
Texels<kChannels> UnpackFirst(const std::array<Words, 16>& words) {
  std::array<int, kChannels> channels;
  for (size_t c = 0; c < kChannels; ++c) channels[c] = c;
  return Unpack(words, channels);
}

// The ways of giving one channel a line of its own.
struct Split {
  int mode;
  int selector;
  float rounding;  // The usual error from the precision of its endpoints.
};
constexpr std::array<Split, 3> kSplits = {{{5, 0, 4}, {4, 0, 40}, {4, 1, 40}}};
constexpr float kWorthSplitting = 12;

// Estimates from the scatter alone what each split would leave, and notes the best in the tasks.
template <size_t kChannels>
void ChooseSplit(const Batch& batch, const Matrix<kChannels>& scatter) {
  Floats promise = Splat(kUnusable);
  Floats choice = Splat(0);
  for (size_t lone = 0; lone < kChannels; ++lone) {
    Floats trace = Splat(0);
    Floats squares = Splat(0);
    for (size_t c = 0; c < kChannels; ++c) {
      if (c == lone) continue;
      trace += scatter[c][c];
      for (size_t d = 0; d < kChannels; ++d) {
        if (d != lone) squares += scatter[c][d] * scatter[c][d];
      }
    }
    // The first eigenvalue, supposing that the third is 0.
    const Floats along =
        (trace + Sqrt(Max(squares + squares - trace * trace, Splat(0)))) * Splat(0.5F);
    for (size_t i = 0; i < kSplits.size(); ++i) {
      const Bc7Mode& mode = kBc7Modes[kSplits[i].mode];
      const std::array<int, 2> bits = {mode.index_bits, mode.second_index_bits};
      const Floats error = trace - along * Splat(1 - MissAlong(bits[kSplits[i].selector])) +
                           scatter[lone][lone] * Splat(MissAlong(bits[1 - kSplits[i].selector])) +
                           Splat(kSplits[i].rounding);
      choice = IfThenElse(error < promise, Splat(lone * kSplits.size() + i), choice);
      promise = Min(error, promise);
    }
  }
  batch.Set(&Task::promise, promise);
  batch.Set(&Task::choice, choice);
}

template <size_t kChannels>
HWY_FLATTEN void TryOneLine(const TaskList& list, int refinements) {
  for (Batch batch(list); batch.Next();) {
    const Texels<kChannels> texels = UnpackFirst<kChannels>(batch.Load());
    const Cloud<kChannels> cloud = Measure(texels, WholeBlock());
    const Encoding encoding = FitOneLine(texels, cloud, refinements);
    batch.Write<16>(encoding.bits, Everywhere());
    batch.Set(&Task::error, encoding.error);
    if (!Nowhere(encoding.error > Splat(kWorthSplitting))) ChooseSplit(batch, cloud.scatter);
  }
}

void TrySplit(const TaskList& list, int lone_channel, bool opaque, std::span<const Split> splits,
              int refinements) {
  for (Batch batch(list); batch.Next();) {
    const SplitBlock block(batch.Load(), lone_channel, opaque);
    Floats least = batch.Get(&Task::error);
    for (const Split& split : splits) {
      const Encoding encoding = block.FitMode(split.mode, split.selector, refinements);
      batch.Offer(encoding.bits, encoding.error, least);
    }
    batch.Set(&Task::error, least);
  }
}

// Ranks the first `searched` partitions of a mode, and fits the best `tried` of them.
template <size_t kChannels>
void TryPartitions(const TaskList& list, int number, int searched, int tried, int refinements) {
  const Bc7Mode& mode = kBc7Modes[number];
  for (Batch batch(list); batch.Next();) {
    const Texels<kChannels> texels = UnpackFirst<kChannels>(batch.Load());
    const PartitionSearch search(Measure(texels, WholeBlock()));
    std::array<Floats, 4> ranking;
    const std::span<Floats> best(ranking.data(), tried);
    mode.subsets == 2 ? search.Rank<2>(searched, mode.index_bits, best)
                      : search.Rank<3>(searched, mode.index_bits, best);
    Floats least = batch.Get(&Task::error);
    for (const Floats entry : best) {
      const Encoding encoding =
          FitPartition(number, texels, PartitionSearch::PartitionOf(entry), refinements);
      batch.Offer(encoding.bits, encoding.error, least);
    }
    batch.Set(&Task::error, least);
  }
}

TaskList WorseThan(const TaskList& list, float error) {
  return list.Where([error](const Task& task) { return task.error > error; });
}

// Splits off red, green or blue where that is expected to leave at most `ratio` times the present
// error, less a margin. `ways` is 1 for the chosen split alone, or 3 for all of its channel's.
void TryChosenSplits(const TaskList& list, bool opaque, float ratio, size_t ways, int refinements) {
  const TaskList hopeful = WorseThan(list, kWorthSplitting).Where([ratio](const Task& task) {
    return task.promise < ratio * (task.error - 8);
  });
  for (size_t first = 0; first < 3 * kSplits.size(); first += ways) {
    const TaskList chosen = hopeful.Where(
        [=](const Task& task) { return static_cast<uint32_t>(task.choice) - first < ways; });
    TrySplit(chosen, first / kSplits.size(), opaque,
             std::span(kSplits).subspan(first % kSplits.size(), ways), refinements);
  }
}

template <size_t kChannels>
void EncodeQuickly(const TaskList& list) {
  constexpr bool kOpaque = kChannels == 3;
  constexpr int kRefinements = 0;
  TryOneLine<kChannels>(list, kRefinements);
  TryChosenSplits(list, kOpaque, /*ratio=*/1, /*ways=*/1, kRefinements);
  if constexpr (kOpaque) {
    TryPartitions<3>(WorseThan(list, 80), 1, /*searched=*/32, /*tried=*/1, kRefinements);
  } else {
    // Alpha on a line of its own never moves a 0 or a 255, so no block stays unusable.
    TrySplit(WorseThan(list, kWorthSplitting), 3, kOpaque, std::span(kSplits).first(1),
             kRefinements);
    TrySplit(WorseThan(list, 120), 3, kOpaque, std::span(kSplits).subspan(1), kRefinements);
    TryPartitions<4>(WorseThan(list, 400), 7, /*searched=*/32, /*tried=*/1, kRefinements);
  }
}

template <size_t kChannels>
void EncodeThoroughly(const TaskList& list) {
  constexpr bool kOpaque = kChannels == 3;
  constexpr int kRefinements = 1;
  TryOneLine<kChannels>(list, kRefinements);
  TryChosenSplits(list, kOpaque, /*ratio=*/3, /*ways=*/3, kRefinements);
  // A mode is not tried where the rounding of its endpoints alone would make it lose.
  if constexpr (kOpaque) {
    TryPartitions<3>(WorseThan(list, 16), 1, /*searched=*/64, /*tried=*/2, kRefinements);
    TryPartitions<3>(WorseThan(list, 4), 3, /*searched=*/64, /*tried=*/2, kRefinements);
    TryPartitions<3>(WorseThan(list, 80), 0, /*searched=*/16, /*tried=*/1, kRefinements);
    TryPartitions<3>(WorseThan(list, 80), 2, /*searched=*/64, /*tried=*/1, kRefinements);
  } else {
    TrySplit(WorseThan(list, 0), 3, kOpaque, kSplits, kRefinements);
    TryPartitions<4>(WorseThan(list, 16), 7, /*searched=*/64, /*tried=*/4, kRefinements);
  }
}

// Mode 5 can make every colour at its second step.
void EncodeConstant(uint32_t texel, std::byte* block) {
  static const PairTable table = MakePairTable(7, WeightOf(2, 1), 64);
  uint64_t low = 1 << 5;
  for (int c = 0; c < 3; ++c) {
    const uint32_t pair = table[(texel >> (8 * c)) & 255];
    low |= static_cast<uint64_t>((pair & 127) | (pair >> 8 << 7)) << (8 + 14 * c);
  }
  const uint64_t alpha = (texel >> 24) * 0x101;
  constexpr uint64_t kAllSecondSteps = 0x2AAAAAAB;
  const std::array<uint64_t, 2> halves = {low | alpha << 50, alpha >> 14 | kAllSecondSteps << 2};
  std::memcpy(block, halves.data(), sizeof(halves));
}

void EncodeBc7Lanes(const TaskList& list, Quality quality) {
  TaskList opaque(list.texel_pitch());
  TaskList translucent(list.texel_pitch());
  for (Task* task : list.tasks()) {
    const CommonBits bits(*task, list.texel_pitch());
    if (bits.in_all == bits.in_any) {
      EncodeConstant(bits.in_all, task->block);
    } else if (bits.in_all >> 24 == 255) {
      opaque.Add(task);
    } else {
      translucent.Add(task);
    }
  }
  if (quality == Quality::kDefault) {
    EncodeQuickly<3>(opaque);
    EncodeQuickly<4>(translucent);
  } else {
    EncodeThoroughly<3>(opaque);
    EncodeThoroughly<4>(translucent);
  }
}

}  // namespace
}  // namespace tessera::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::codec {

HWY_EXPORT(EncodeBc7Lanes);

void EncodeBc7(const TaskList& list, Quality quality) {
  HWY_DYNAMIC_DISPATCH(EncodeBc7Lanes)(list, quality);
}

}  // namespace tessera::codec
#endif  // HWY_ONCE
