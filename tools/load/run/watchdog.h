#ifndef TESSERA_TOOLS_LOAD_RUN_WATCHDOG_H_
#define TESSERA_TOOLS_LOAD_RUN_WATCHDOG_H_

#include <cstdint>

#include "tools/load/run/board.h"
#include "tools/load/run/workload.h"

namespace tessera::load {

// Finds stuck clients, among the exact ones and all under chaos. The time that a client spends
// dead or frozen is not held against it.
class Watchdog {
 public:
  Watchdog(const Workload& workload, const Board& board) : workload_(workload), board_(board) {}

  // Names each stuck client on standard error, and returns their number.
  uint32_t Look();

  // At the last look, some client had gone without progress for a good part of the timeout.
  bool suspicious() const { return suspicious_; }
  Clock::duration longest_standstill() const { return longest_standstill_; }

 private:
  const Workload& workload_;
  const Board& board_;
  bool suspicious_ = false;
  Clock::duration longest_standstill_{};
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_WATCHDOG_H_
