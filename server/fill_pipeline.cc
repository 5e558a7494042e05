#include "server/fill_pipeline.h"

#include <algorithm>
#include <array>

#include "common/status.h"

namespace tessera {
namespace {

using std::chrono_literals::operator""us;

// A job is one thread's work and at best one copy region: large enough for the link's rate, small
// enough for the CPU's cache.
constexpr size_t kMaxJobBytes = 1280 << 10;
constexpr size_t kMinJobBytes = 96 << 10;
// A small upload is over sooner than a sleeping thread wakes, so the loop polls for it that long.
constexpr size_t kMaxPolledPages = 128;
constexpr Clock::duration kPollTime = 150us;

}  // namespace

JobSink StagedJobs::sink() {
  return [this](std::unique_ptr<FillJob> job) {
    {
      const std::lock_guard lock(mutex_);
      jobs_.push_back(std::move(job));
    }
    if (std::this_thread::get_id() != loop_thread_) loop_.Wake();
  };
}

std::vector<std::unique_ptr<FillJob>> StagedJobs::Take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(jobs_, {});
}

bool StagedJobs::empty() {
  const std::lock_guard lock(mutex_);
  return jobs_.empty();
}

absl::Status FillPipeline::Pump() {
  RETURN_IF_ERROR(Commit());
  Dispatch();
  for (std::unique_ptr<FillJob>& job : staged_.Take()) Stage(std::move(job));
  return Submit();
}

std::optional<Clock::time_point> FillPipeline::NextDeadline(bool may_spin) {
  const Clock::time_point now = Clock::now();
  const bool polling = may_spin && !in_flight_.empty() &&
                       in_flight_.back().fills.size() <= kMaxPolledPages &&
                       now < in_flight_.back().started + kPollTime;
  if (unfinished_ || polling || !staged_.empty()) return now;
  if (!next_.jobs.empty()) return next_.started + faults_.upload_delay;
  return std::nullopt;
}

absl::Status FillPipeline::Commit() {
  if (in_flight_.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const uint64_t passed, uploader_.Passed());
  if (core_.counters().uploads > faults_.lose_device_after_uploads)
    return VulkanStatus(VK_ERROR_DEVICE_LOST, "cannot reach the GPU");
  for (; !in_flight_.empty() && in_flight_.front().done_at <= passed; in_flight_.pop_front()) {
    for (const Fill& fill : in_flight_.front().fills) core_.Uploaded(fill, true);
  }
  return absl::OkStatus();
}

void FillPipeline::Dispatch() {
  fills_.clear();
  core_.Schedule(fills_);
  unfinished_ = false;
  const bool alone = being_read_ == 0;
  being_read_ += fills_.size();
  for (std::span<Fill> rest = fills_; !rest.empty();) {
    const auto other = std::ranges::find_if(rest, [&](const Fill& fill) {
      return fill.page.texture() != rest[0].page.texture() || fill.client != rest[0].client;
    });
    const std::span<Fill> group(rest.begin(), other);
    // In file order within each mip, which the pages' bits give; the mips stay as the core ranked
    // them.
    for (auto first = group.begin(); first != group.end();) {
      const auto last = std::find_if(first, group.end(), [&](const Fill& fill) {
        return fill.page.mip() != first->page.mip();
      });
      std::ranges::sort(first, last, {}, &Fill::page);
      first = last;
    }
    StartJobs(group, alone && group.size() == fills_.size());
    rest = rest.subspan(group.size());
  }
}

void FillPipeline::StartJobs(std::span<const Fill> fills, bool alone) {
  Source& source = catalog_.source(fills[0].page.texture());
  // Little work is spread thinly over the source's threads; much goes in long runs.
  const size_t page_bytes = source.layout().PageBytes(0);
  const size_t job_bytes =
      std::clamp(being_read_ * page_bytes / source.parallelism(), kMinJobBytes, kMaxJobBytes);
  const size_t pages = std::max<size_t>(1, job_bytes / page_bytes);
  for (size_t first = 0; first < fills.size(); first += pages) {
    const std::span<const Fill> part = fills.subspan(first, std::min(pages, fills.size() - first));
    auto job = std::make_unique<FillJob>(source.layout(), std::vector(part.begin(), part.end()));
    job->alone = alone && part.size() == fills.size();
    source.Start(std::move(job));
  }
}

void FillPipeline::Stage(std::unique_ptr<FillJob> job) {
  being_read_ -= job->fills.size();
  std::array<SlotId, kMaxLayers> slots{};
  for (size_t i = 0; i < job->fills.size(); ++i) {
    const Fill& fill = job->fills[i];
    if (!job->statuses[i].ok()) core_.FillFailed(fill, job->statuses[i]);
    if (!job->statuses[i].ok() ||
        !core_.Stage(fill, std::span(job->hashes).subspan(i * job->layers, job->layers), slots)) {
      unfinished_ = true;
      continue;
    }
    for (uint32_t layer = 0; layer < job->layers; ++layer) {
      if (slots[layer] != kNoSlot)
        uploader_.Copy(job->staging.buffer(),
                       job->staging.offset() + job->pieces[i * job->layers + layer].offset,
                       slots[layer]);
    }
    if (faults_.publish_before_upload) {
      core_.Uploaded(fill, true);
    } else {
      next_.fills.push_back(fill);
    }
  }
  if (next_.jobs.empty()) next_.started = Clock::now();
  next_.jobs.push_back(std::move(job));
}

absl::Status FillPipeline::Submit() {
  if (next_.jobs.empty() || Clock::now() < next_.started + faults_.upload_delay)
    return absl::OkStatus();
  const uint64_t regions_submitted = std::exchange(regions_, uploader_.regions());
  ASSIGN_OR_RETURN(next_.done_at, uploader_.Submit());
  // With nothing to copy, no submission ends to wake the loop.
  unfinished_ = unfinished_ || regions_submitted == regions_;
  in_flight_.push_back(std::exchange(next_, {}));
  return absl::OkStatus();
}

}  // namespace tessera
