#include "server/sources/read_pool.h"

#include <algorithm>

#include "common/status.h"
#include "server/log.h"

namespace tessera {
namespace {

// So few cached bytes are read sooner than another thread wakes.
constexpr uint32_t kInlineBytes = 64 << 10;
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
  std::unique_lock lock(mutex_);
  const bool file_has_room = file->busy_threads < threads_per_file_;
  const auto [entry, is_new] = lane_of_.try_emplace({file.get(), tile, job->fills[0].client});
  if (is_new) entry->second = lanes_.insert(lanes_.end(), {std::move(file), tile});
  entry->second->jobs.push_back(std::move(job));
  if (++unfinished_jobs_ > threads_.size() &&
      threads_.size() < threads_per_file_ * kFilesAtFullSpeed)
    threads_.emplace_back(&ReadPool::Work, this);
  lock.unlock();
  if (file_has_room) work_to_do_.notify_one();
}

void ReadPool::Work() {
  for (std::unique_lock lock(mutex_); !stopping_;) {
    const auto lane = std::ranges::find_if(
        lanes_, [this](const Lane& any) { return any.file->busy_threads < threads_per_file_; });
    if (lane == lanes_.end()) {
      work_to_do_.wait(lock);
      continue;
    }
    std::shared_ptr<OpenPageFile> file = lane->file;
    const uint32_t tile = lane->tile;
    std::unique_ptr<FillJob> job = std::move(lane->jobs.front());
    lane->jobs.pop_front();
    if (lane->jobs.empty()) {
      lane_of_.erase({file.get(), tile, job->fills[0].client});
      lanes_.erase(lane);
    } else {
      lanes_.splice(lanes_.end(), lanes_, lane);
    }
    ++file->busy_threads;
    lock.unlock();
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
    if (may_wait) job.FailAll(absl::CancelledError("the daemon is stopping"));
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
    const absl::Status& status = job.statuses[i / job.layers] =
        Annotate(reads[i].status, file.name);
    if (!file.failure_logged.exchange(true))
      LogWarning(std::string(status.message()) + "; such pages stay at a coarser mip");
  }
  range->Flush();
  job.staging = *std::move(range);
  return true;
}

}  // namespace tessera
