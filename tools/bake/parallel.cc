#include "tools/bake/parallel.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <vector>

#include "common/base/status.h"

#ifdef TESSERA_TELL_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace tessera::bake {
namespace {

// An order that TBB guarantees and ThreadSanitizer cannot see, as it is kept inside libtbb: what
// precedes a Release() happens before what follows a later Acquire().
class Order {
 public:
#ifdef TESSERA_TELL_THREAD_SANITIZER
  void Release() { __tsan_release(this); }
  void Acquire() { __tsan_acquire(this); }
#else
  void Release() {}
  void Acquire() {}
#endif
};

}  // namespace

void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) {
  Order begun;
  Order done;
  begun.Release();
  tbb::parallel_for(size_t{0}, count, [&](size_t i) {
    begun.Acquire();
    body(i);
    done.Release();
  });
  done.Acquire();
}

texels::Workers& AllThreads() {
  struct OfTbb : texels::Workers {
    void For(size_t count, FunctionRef<void(size_t)> body) override { ParallelFor(count, body); }
  };
  static OfTbb workers;
  return workers;
}

Status ParallelTry(size_t count, absl::FunctionRef<Status(size_t)> body) {
  std::vector<Status> results(count);
  ParallelFor(count, [&](size_t i) { results[i] = body(i); });
  for (const Status& result : results) RETURN_IF_ERROR(result);
  return OkStatus();
}

void RunPipeline(size_t in_flight, absl::FunctionRef<bool(size_t place)> start,
                 std::span<const PipelineStep> steps) {
  using tbb::filter_mode;
  Order of_starts;
  std::vector<Order> of_steps(steps.size());
  std::vector<Order> of_places(in_flight);
  size_t started = 0;
  const auto first = [&](tbb::flow_control& control) {
    const size_t place = started++ % in_flight;
    of_starts.Acquire();
    of_places[place].Acquire();
    if (!start(place)) control.stop();
    of_places[place].Release();
    of_starts.Release();
    return place;
  };
  const auto run = [&](size_t step, size_t place) {
    of_places[place].Acquire();
    if (steps[step].in_order) of_steps[step].Acquire();
    steps[step].run(place);
    if (steps[step].in_order) of_steps[step].Release();
    of_places[place].Release();
    return place;
  };

  auto chain = tbb::make_filter<void, size_t>(filter_mode::serial_in_order, first);
  for (size_t step = 0; step + 1 < steps.size(); ++step) {
    chain = chain & tbb::make_filter<size_t, size_t>(
                        steps[step].in_order ? filter_mode::serial_in_order : filter_mode::parallel,
                        [&run, step](size_t place) { return run(step, place); });
  }
  const auto last = tbb::make_filter<size_t, void>(
      filter_mode::serial_in_order, [&](size_t place) { run(steps.size() - 1, place); });
  of_starts.Release();
  tbb::parallel_pipeline(in_flight, chain & last);
  for (Order& order : of_places) order.Acquire();
}

Status WithThreads(uint32_t threads, absl::FunctionRef<Status()> body) {
  if (threads == 0) return body();
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  return tbb::task_arena(threads).execute(body);
}

}  // namespace tessera::bake
