#ifndef TESSERA_TOOLS_CTL_TRACE_H_
#define TESSERA_TOOLS_CTL_TRACE_H_

#include <cstdint>
#include <string>

#include "tools/ctl/watch.h"

namespace tessera::ctl {

struct TraceSummary {
  uint64_t pages = 0;  // Whose way to an outcome is in the file.
  uint64_t events = 0;
  uint64_t skipped = 0;
  uint64_t missed = 0;
};

// Records pages' ways in the Trace Event Format, which Perfetto opens. Each texture is a process.
// Each page is a slice with its phases inside. If the daemon ends, so does the trace.
Result<TraceSummary> RecordTrace(const InspectorClient& daemon, const WatchOptions& options,
                                 const std::string& path);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_TRACE_H_
