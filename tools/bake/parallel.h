#ifndef TESSERA_TOOLS_BAKE_PARALLEL_H_
#define TESSERA_TOOLS_BAKE_PARALLEL_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tessera::bake {

// Calls `body` for 0 to count - 1, on all threads.
void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body);

// The same. Returns the failure with the lowest index.
absl::Status ParallelTry(size_t count, absl::FunctionRef<absl::Status(size_t)> body);

// Runs `body` with at most this many threads; 0 is one for each core.
absl::Status WithThreads(uint32_t threads, absl::FunctionRef<absl::Status()> body);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_PARALLEL_H_
