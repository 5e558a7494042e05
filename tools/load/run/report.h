#ifndef TESSERA_TOOLS_LOAD_RUN_REPORT_H_
#define TESSERA_TOOLS_LOAD_RUN_REPORT_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tools/load/run/board.h"
#include "tools/load/run/target.h"

namespace tessera::load {

// What a run saw of the daemon. The clients' part is on the board.
struct RunRecord {
  std::string device;
  std::string policy;
  bool private_daemon = false;

  DaemonSample before;  // Any client has connected.
  DaemonSample first;   // Of the measured time.
  DaemonSample last;
  DaemonSample after;  // They have all left.
  double seconds = 0;  // From `first` to `last`.
  // Both in seconds from the start.
  double last_upload = 0;
  std::vector<std::pair<double, DaemonSample>> timeline;

  std::map<std::string, uint64_t> chaos_events;
  uint32_t stuck_clients = 0;
  double longest_standstill = 0;  // Of any client, in seconds.
};

// On standard output, as text or JSON.
void PrintReport(const Workload& workload, const Board& board, const RunRecord& run);

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_REPORT_H_
