#ifndef TESSERA_COMMON_BASE_CLOCK_H_
#define TESSERA_COMMON_BASE_CLOCK_H_

#include <chrono>
#include <initializer_list>
#include <optional>

namespace tessera {

using Clock = std::chrono::steady_clock;

// Of the deadlines that are set.
inline std::optional<Clock::time_point> Earliest(
    std::initializer_list<std::optional<Clock::time_point>> deadlines) {
  std::optional<Clock::time_point> earliest;
  for (const std::optional<Clock::time_point>& deadline : deadlines) {
    if (deadline && (!earliest || *deadline < *earliest)) earliest = deadline;
  }
  return earliest;
}

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_CLOCK_H_
