#ifndef TESSERA_TOOLS_LOAD_RUN_HISTOGRAM_H_
#define TESSERA_TOOLS_LOAD_RUN_HISTOGRAM_H_

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>

namespace tessera::load {

// Durations, kept to within 2%. It has no pointers, and all zeros is an empty one.
class Histogram {
 public:
  using Duration = std::chrono::nanoseconds;

  void Add(Duration duration) {
    const uint64_t value = std::clamp<int64_t>(duration.count(), 0, kLongest);
    const int shift = std::max<int>(std::bit_width(value), kBits + 1) - (kBits + 1);
    ++buckets_[(shift << kBits) + (value >> shift)];
    ++count_;
    max_ = std::max(max_, value);
  }

  void Merge(const Histogram& other) {
    for (size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
    count_ += other.count_;
    max_ = std::max(max_, other.max_);
  }

  uint64_t count() const { return count_; }

  // The end of the bucket in which that share of the values is reached, or the largest value.
  Duration Quantile(double share) const {
    const double rank = std::ceil(share * count_);
    uint64_t below = 0;
    for (uint64_t i = 0; i < buckets_.size(); ++i) {
      below += buckets_[i];
      if (below < rank) continue;
      const uint64_t shift = std::max<uint64_t>(i >> kBits, 1) - 1;
      return Duration(std::min(((i - (shift << kBits) + 1) << shift) - 1, max_));
    }
    return Duration(max_);
  }

 private:
  static constexpr int kBits = 6;
  static constexpr int kLongestBits = 42;  // Over an hour.
  static constexpr int64_t kLongest = (int64_t{1} << kLongestBits) - 1;

  std::array<uint64_t, (kLongestBits - kBits + 1) << kBits> buckets_{};
  uint64_t count_ = 0;
  uint64_t max_ = 0;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_HISTOGRAM_H_
