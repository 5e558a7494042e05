#ifndef TESSERA_TOOLS_BAKE_PROGRESS_H_
#define TESSERA_TOOLS_BAKE_PROGRESS_H_

#include <chrono>
#include <cstdint>
#include <string>

namespace tessera::bake {

// A bar with the time left, on standard error if that is a terminal. For one thread at a time.
class Progress {
 public:
  explicit Progress(bool wanted);
  Progress(const Progress&) = delete;
  ~Progress();

  void Begin(std::string activity, uint64_t work);
  void Advance(uint64_t work);

 private:
  using Clock = std::chrono::steady_clock;

  const bool enabled_;
  bool drawn_ = false;
  std::string activity_;
  uint64_t total_ = 0;
  uint64_t done_ = 0;
  Clock::time_point began_;
  Clock::time_point last_drawn_ = Clock::now();
};

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_PROGRESS_H_
