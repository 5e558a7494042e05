#include "tools/load/run/watchdog.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace tessera::load {

uint32_t Watchdog::Look() {
  const Clock::duration timeout = ToDuration(workload_.options().timeout);
  uint32_t stuck = 0;
  suspicious_ = false;
  for (uint32_t index = 0; index < board_.clients().size(); ++index) {
    const ClientRecord& client = board_.clients()[index];
    const bool exact = workload_.roles()[index].exact;
    if (client.timed_out) {
      ++stuck;  // It has said why.
      continue;
    }
    if (client.finished || !(exact || workload_.options().chaos)) continue;
    const Clock::duration standstill =
        Clock::now() - std::max({board_.start(), client.progress_at.load(), client.back_at.load()});
    longest_standstill_ = std::max(longest_standstill_, standstill);
    suspicious_ = suspicious_ || standstill > timeout / 10;
    // The library's own timeout goes first, since its message says whom the frame waits for.
    if (standstill < (exact ? timeout + std::chrono::seconds(2) : timeout)) continue;
    ++stuck;
    absl::FPrintF(stderr, "client %d: no progress for %.1f s\n", index,
                  Seconds(standstill).count());
  }
  return stuck;
}

}  // namespace tessera::load
