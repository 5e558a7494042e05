#include "tools/bake/parallel.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <vector>

#include "common/status.h"

namespace tessera::bake {

void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) {
  tbb::parallel_for(size_t{0}, count, body);
}

absl::Status ParallelTry(size_t count, absl::FunctionRef<absl::Status(size_t)> body) {
  std::vector<absl::Status> results(count);
  ParallelFor(count, [&](size_t i) { results[i] = body(i); });
  for (const absl::Status& result : results) RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

absl::Status WithThreads(uint32_t threads, absl::FunctionRef<absl::Status()> body) {
  if (threads == 0) return body();
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  return tbb::task_arena(threads).execute(body);
}

}  // namespace tessera::bake
