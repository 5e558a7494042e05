#ifndef TESSERA_COMMON_BASE_HUGE_PAGES_H_
#define TESSERA_COMMON_BASE_HUGE_PAGES_H_

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace tessera {

// For large tables that are used at random: on small pages, most look-ups would miss the TLB.
template <typename T>
struct HugePageAllocator {
  using value_type = T;
  static constexpr size_t kHugePage = 2 << 20;

  T* allocate(size_t count) {
    void* memory = ::operator new(count * sizeof(T), AlignmentFor(count));
    if (count * sizeof(T) >= kHugePage) madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, size_t count) { ::operator delete(memory, AlignmentFor(count)); }

  static std::align_val_t AlignmentFor(size_t count) {
    return std::align_val_t{count * sizeof(T) >= kHugePage ? kHugePage : alignof(T)};
  }
  bool operator==(const HugePageAllocator&) const = default;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_HUGE_PAGES_H_
