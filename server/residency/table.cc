#include "server/residency/table.h"

#include <sys/mman.h>

#include <new>

namespace tessera {
namespace {

constexpr size_t kHugePage = 2 << 20;

size_t WholePages(size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

class HugePages final : public std::pmr::memory_resource {
  void* do_allocate(size_t bytes, size_t /*alignment*/) override {
    void* const memory = ::operator new(WholePages(bytes), std::align_val_t{kHugePage});
    madvise(memory, WholePages(bytes), MADV_HUGEPAGE);
    return memory;
  }
  void do_deallocate(void* memory, size_t /*bytes*/, size_t /*alignment*/) override {
    ::operator delete(memory, std::align_val_t{kHugePage});
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

class TablePool final : public std::pmr::memory_resource {
  static constexpr size_t kLargestShared = kHugePage / 4;

  memory_resource& For(size_t bytes) {
    return bytes > kLargestShared ? static_cast<memory_resource&>(own_) : pool_;
  }
  void* do_allocate(size_t bytes, size_t alignment) override {
    return For(bytes).allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, size_t bytes, size_t alignment) override {
    For(bytes).deallocate(memory, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  HugePages own_;
  std::pmr::monotonic_buffer_resource shared_{kHugePage / 2, &own_};
  std::pmr::synchronized_pool_resource pool_{{.largest_required_pool_block = kLargestShared},
                                             &shared_};
};

}  // namespace

std::pmr::memory_resource& TableMemory() {
  // AddressSanitizer would not notice the use of a table that a pool has taken back.
  if (TESSERA_CHECKS_ADDRESSES) return *std::pmr::new_delete_resource();
  static auto* const kPool = new TablePool();
  return *kPool;
}

}  // namespace tessera
