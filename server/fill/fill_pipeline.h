#ifndef TESSERA_SERVER_FILL_FILL_PIPELINE_H_
#define TESSERA_SERVER_FILL_FILL_PIPELINE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "server/event_loop.h"
#include "server/gpu/uploader.h"
#include "server/gpu/whole_store.h"
#include "server/sources/catalog.h"

namespace tessera {

// The jobs that sources have finished, for the loop's thread to collect.
class StagedJobs {
 public:
  explicit StagedJobs(EventLoop& loop) : loop_(loop) {}

  JobSink sink();
  // The oldest, or null.
  std::unique_ptr<FillJob> Take();
  bool empty();

 private:
  EventLoop& loop_;
  const std::thread::id loop_thread_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::deque<std::unique_ptr<FillJob>> jobs_;
};

// Carries out the core's fills: source, staging, copy, and the commit once the timeline has passed.
class FillPipeline {
 public:
  FillPipeline(Core& core, Catalog& catalog, AtlasStore& atlases, WholeStore& blocks,
               Uploader& uploader, StagedJobs& staged)
      : core_(core),
        catalog_(catalog),
        atlases_(atlases),
        blocks_(blocks),
        uploader_(uploader),
        staged_(staged) {}

  // Moves everything on as far as it can go now. An error means that the device is lost.
  Status Pump();

  // Whether Pump() has more to do even if nothing wakes the loop.
  bool HasWork(bool may_spin);

 private:
  struct Upload {
    std::vector<std::unique_ptr<FillJob>> jobs;
    std::vector<Fill> fills;

    uint64_t done_at = 0;  // On the uploader's timeline.
  };

  Status Commit();
  void Dispatch();
  void StartJobs(std::span<const Fill> fills);
  void Stage(std::unique_ptr<FillJob> job);
  bool ShouldSubmit() const;
  void Submit();

  Core& core_;
  Catalog& catalog_;
  AtlasStore& atlases_;
  WholeStore& blocks_;
  Uploader& uploader_;
  StagedJobs& staged_;
  Actions actions_;
  size_t being_read_ = 0;
  uint64_t regions_ = 0;  // The uploader's count at the last submission.
  Upload next_;
  Clock::time_point poll_until_;
  std::deque<Upload> in_flight_;
  bool unfinished_ = false;  // The core has had events since it last scheduled.
};

}  // namespace tessera

#endif  // TESSERA_SERVER_FILL_FILL_PIPELINE_H_
