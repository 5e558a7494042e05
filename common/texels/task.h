// The unit of an encoder's work: one block, and the best that has been found for it so far.
#ifndef TESSERA_COMMON_TEXELS_TASK_H_
#define TESSERA_COMMON_TEXELS_TASK_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace tessera::codec {

// The error of a block that is not yet encoded, or of an encoding that must not be used.
inline constexpr float kUnusable = 1e30F;

struct Task {
  const std::byte* texels;
  std::byte* block;
  float error;  // The sum of squares that `block` leaves.

  // What the BC7 encoder's first pass tells the next.
  float choice;   // The number of the encoding to try.
  float promise;  // The error expected of it.
};

// Tasks that take the same path through an encoder.
class TaskList {
 public:
  static constexpr size_t kCapacity = 1280;  // A page of the default size fits.

  explicit TaskList(size_t texel_pitch) : texel_pitch_(texel_pitch) {}

  void Add(Task* task) { tasks_[size_++] = task; }
  void Clear() { size_ = 0; }
  std::span<Task* const> tasks() const { return {tasks_.data(), size_}; }
  size_t texel_pitch() const { return texel_pitch_; }

  template <typename Predicate>
  TaskList Where(Predicate wanted) const {
    TaskList list(texel_pitch_);
    size_t size = 0;
    for (Task* task : tasks()) {  // Without a branch, which could not be predicted.
      list.tasks_[size] = task;
      size += wanted(*task) ? 1 : 0;
    }
    list.size_ = size;
    return list;
  }

 private:
  size_t texel_pitch_;
  size_t size_ = 0;
  std::array<Task*, kCapacity> tasks_;
};

// The bits that are set in all of a block's 8-bit RGBA texels, and those set in any.
struct CommonBits {
  CommonBits(const Task& task, size_t texel_pitch) {
    uint64_t all = ~uint64_t{0};
    uint64_t any = 0;
    for (size_t i = 0; i < 8; ++i) {
      uint64_t pair;
      std::memcpy(&pair, task.texels + i / 2 * texel_pitch + i % 2 * 8, 8);
      all &= pair;
      any |= pair;
    }
    in_all = all & (all >> 32);
    in_any = any | (any >> 32);
  }

  uint32_t in_all;
  uint32_t in_any;
};

}  // namespace tessera::codec

#endif  // TESSERA_COMMON_TEXELS_TASK_H_
