#ifndef TESSERA_COMMON_TEXELS_WORKERS_H_
#define TESSERA_COMMON_TEXELS_WORKERS_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "common/base/function_ref.h"

namespace tessera::texels {

// The threads that share the work on texels.
class Workers {
 public:
  virtual ~Workers() = default;

  // Calls `body` for 0 to count - 1, and passes on what it throws.
  virtual void For(size_t count, FunctionRef<void(size_t)> body) = 0;
};

// The caller's thread, and helpers that end with this object. A pool that lasted would be gone in a
// forked child. For() is for one thread at a time, and does not nest.
class ScopedWorkers : public Workers {
 public:
  // At most `threads` in all, and no more than the cores that this thread may use.
  explicit ScopedWorkers(uint64_t threads);
  ScopedWorkers(const ScopedWorkers&) = delete;
  ~ScopedWorkers() override;

  void For(size_t count, FunctionRef<void(size_t)> body) override;
  uint32_t threads() const { return helpers_.size() + 1; }

 private:
  struct Job {
    size_t count;
    FunctionRef<void(size_t)> body;
    std::atomic<size_t> next = 0;
    uint32_t helpers = 0;
    std::exception_ptr thrown;
  };

  void Help();
  void Work(Job& job);

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable left_;
  Job* job_ = nullptr;
  bool ending_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace tessera::texels

#endif  // TESSERA_COMMON_TEXELS_WORKERS_H_
