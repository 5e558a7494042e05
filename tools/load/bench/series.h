#ifndef TESSERA_TOOLS_LOAD_BENCH_SERIES_H_
#define TESSERA_TOOLS_LOAD_BENCH_SERIES_H_

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

namespace tessera::bench {

using Clock = std::chrono::steady_clock;

inline double Seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// `share` is 0.5 for the median. The series must not be empty.
inline double Percentile(std::vector<double> series, double share) {
  std::ranges::sort(series);
  return series[std::lround(share * static_cast<double>(series.size() - 1))];
}

}  // namespace tessera::bench

#endif  // TESSERA_TOOLS_LOAD_BENCH_SERIES_H_
