// Plays a trace on the daemon's residency core, with sources and copies that take no time.
#ifndef TESSERA_TOOLS_LOAD_SIMULATOR_H_
#define TESSERA_TOOLS_LOAD_SIMULATOR_H_

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/format/trace.h"

namespace tessera {

// The daemon's policies, its default first, and then "optimum".
std::vector<std::string> SimulatedPolicyNames();

struct SimulationOptions {
  uint64_t budget = 0;
  std::string policy = SimulatedPolicyNames().front();
  // A page that has left view keeps its slot from eviction for so many more frames.
  uint32_t frames_in_flight = 0;
};

// Copies into slots. A region is a run of them in one frame, down one column of an atlas.
struct Copies {
  uint64_t slots = 0;
  uint64_t regions = 0;

  double MeanRunLength() const { return regions == 0 ? 0 : static_cast<double>(slots) / regions; }
};

struct SimulationResult {
  uint64_t budget = 0;
  uint64_t pool_bytes = 0;  // The most that the atlases took.
  uint64_t frames = 0;      // From the trace's first to its last.
  // Those that lacked a page for want of room.
  uint64_t degraded_frames = 0;
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t uploads = 0;
  uint64_t uploaded_bytes = 0;
  uint64_t evictions = 0;
  Copies copies;
  Copies copies_once_full;  // From the first eviction on.
};

// Every texture is open from the start. A budget too small for their tails is ResourceExhausted.
Result<SimulationResult> Simulate(const Trace& trace, const SimulationOptions& options);

// The budget that holds so many of the trace's largest pages.
uint64_t BudgetForPages(const Trace& trace, uint32_t pages);

}  // namespace tessera

#endif  // TESSERA_TOOLS_LOAD_SIMULATOR_H_
