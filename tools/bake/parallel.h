#ifndef TESSERA_TOOLS_BAKE_PARALLEL_H_
#define TESSERA_TOOLS_BAKE_PARALLEL_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "common/base/status.h"
#include "common/texels/workers.h"

namespace tessera::bake {

// Calls `body` for 0 to count - 1, on all threads.
void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body);

// ParallelFor(), as common/texels takes it.
texels::Workers& AllThreads();

// ParallelFor() for what can fail. Returns the failure with the lowest index.
Status ParallelTry(size_t count, absl::FunctionRef<Status(size_t)> body);

struct PipelineStep {
  bool in_order;  // One item at a time, in the order in which they were started.
  absl::FunctionRef<void(size_t place)> run;
};

// Has `start` make items, one at a time, until it returns false, and takes each through the steps.
// An item is known by its place, below `in_flight`, which is used again once the item has passed
// the last step. That step must be in order.
void RunPipeline(size_t in_flight, absl::FunctionRef<bool(size_t place)> start,
                 std::span<const PipelineStep> steps);

// Runs `body` with at most this many threads; 0 is one for each core.
Status WithThreads(uint32_t threads, absl::FunctionRef<Status()> body);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_PARALLEL_H_
