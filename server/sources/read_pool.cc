#include "server/sources/read_pool.h"

#include <algorithm>

#include "common/base/status.h"
#include "server/log.h"

namespace tessera {
namespace {

// So few cached bytes are read sooner than another thread wakes.
constexpr uint32_t kInlineBytes = 64 << 10;
// A few small jobs are over before the threads could wake each other, so the loop wakes them all.
constexpr uint32_t kSmallJobBytes = 160 << 10;
constexpr uint32_t kMostSmallJobs = 8;
constexpr uint32_t kFilesAtFullSpeed = 3;

}  // namespace

ReadPool::~ReadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_to_do_.notify_all();
  staging_->Close();
  for (std::thread& thread : threads_) thread.join();
}

void ReadPool::Read(std::shared_ptr<OpenPageFile> file, uint32_t tile,
                    std::unique_ptr<FillJob> job) {
  if (job->alone && job->bytes <= kInlineBytes && ReadJob(*file, tile, *job, false))
    return sink_(std::move(job));
  const bool job_is_small = job->bytes <= kSmallJobBytes;
  std::unique_lock lock(mutex_);
  const bool file_has_room = file->busy_threads < threads_per_file_;
  const auto [entry, is_new] = lane_of_.try_emplace({file.get(), tile, job->fills[0].client});
  if (is_new) entry->second = lanes_.insert(lanes_.end(), {std::move(file), tile});
  entry->second->jobs.push_back(std::move(job));
  ++waiting_jobs_;
  if (++unfinished_jobs_ > threads_.size() &&
      threads_.size() < threads_per_file_ * kFilesAtFullSpeed)
    threads_.emplace_back(&ReadPool::Work, this);
  if (file_has_room)
    WakeOne(lock, job_is_small && waiting_jobs_ <= kMostSmallJobs ? waiting_jobs_ : 1);
}

// A wake-up costs as much as five pages do in the core, so the threads wake each other.
void ReadPool::WakeOne(std::unique_lock<std::mutex>& lock, uint32_t most_waking) {
  const bool wake = waking_ < std::min(sleeping_, most_waking);
  waking_ += wake;
  lock.unlock();
  if (wake) work_to_do_.notify_one();
}

std::list<ReadPool::Lane>::iterator ReadPool::NextLane() {
  return std::ranges::find_if(
      lanes_, [this](const Lane& any) { return any.file->busy_threads < threads_per_file_; });
}

void ReadPool::Work() {
  for (std::unique_lock lock(mutex_); !stopping_;) {
    const auto lane = NextLane();
    if (lane == lanes_.end()) {
      ++sleeping_;
      work_to_do_.wait(lock, [this] { return stopping_ || waking_ > 0; });
      --sleeping_;
      waking_ -= waking_ > 0;
      continue;
    }
    std::shared_ptr<OpenPageFile> file = lane->file;
    const uint32_t tile = lane->tile;
    std::unique_ptr<FillJob> job = std::move(lane->jobs.front());
    lane->jobs.pop_front();
    --waiting_jobs_;
    if (lane->jobs.empty()) {
      lane_of_.erase({file.get(), tile, job->fills[0].client});
      lanes_.erase(lane);
    } else {
      lanes_.splice(lanes_.end(), lanes_, lane);
    }
    ++file->busy_threads;
    WakeOne(lock, NextLane() == lanes_.end() ? 0 : waiting_jobs_);
    ReadJob(*file, tile, *job, true);
    sink_(std::move(job));
    lock.lock();
    --file->busy_threads;
    --unfinished_jobs_;
  }
}

bool ReadPool::ReadJob(OpenPageFile& file, uint32_t tile, FillJob& job, bool may_wait) {
  std::optional<StagingRange> range =
      may_wait ? staging_->Reserve(job.bytes) : staging_->TryReserve(job.bytes);
  if (!range) {
    if (may_wait) job.FailAll(CancelledError("the daemon is stopping"));
    return false;
  }
  std::vector<PageRead> reads(job.pieces.size());
  for (size_t i = 0; i < reads.size(); ++i) {
    reads[i].entry_number =
        file.reader.header().EntryNumber(tile, job.fills[i / job.layers].page, i % job.layers);
    reads[i].into = range->bytes().subspan(job.pieces[i].offset, job.pieces[i].bytes);
  }
  if (may_wait) {
    file.reader.Read(reads);
  } else if (!file.reader.ReadIfCached(reads)) {
    return false;
  }
  for (size_t i = 0; i < reads.size(); ++i) {
    job.hashes[i] = reads[i].hash;
    if (reads[i].status.ok()) continue;
    const Status& status = job.statuses[i / job.layers] = Annotate(reads[i].status, file.name);
    if (!file.failure_logged.exchange(true))
      LogWarning(status.message() + "; such pages stay at a coarser mip");
  }
  range->Flush();
  job.staging = *std::move(range);
  return true;
}

}  // namespace tessera
