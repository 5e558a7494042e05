#ifndef TESSERA_SERVER_AWAKE_CLOCK_H_
#define TESSERA_SERVER_AWAKE_CLOCK_H_

#include <optional>

#include "common/base/clock.h"
#include "server/residency/ids.h"

namespace tessera {

// The time for which the daemon has been running. What it oversleeps does not count: clients that
// were stopped together with it, as in a suspend, have had no chance to answer in that time.
class AwakeClock {
 public:
  Time Now() {
    const Time passed = std::chrono::duration_cast<Time>(Clock::now() - start_);
    const Time now = expected_ ? std::min(passed, *expected_ + kTolerance) : passed;
    start_ += passed - now;
    expected_ = last_ = now;
    return now;
  }

  // The daemon is about to sleep until then, or for good.
  std::optional<Clock::time_point> SleepUntil(std::optional<Time> time) {
    expected_ = time ? std::optional(std::max(*time, last_)) : std::nullopt;
    return time ? std::optional(start_ + *time) : std::nullopt;
  }

 private:
  static constexpr Time kTolerance = std::chrono::milliseconds(50);

  Clock::time_point start_ = Clock::now();
  Time last_{};
  std::optional<Time> expected_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_AWAKE_CLOCK_H_
