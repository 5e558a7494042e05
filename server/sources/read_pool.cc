#include "server/sources/read_pool.h"

#include <algorithm>

#include "common/base/thread.h"
#include "server/log.h"

namespace tessera {
namespace {

// A few small jobs are over before the threads could wake each other, so the loop wakes them all.
constexpr uint32_t kSmallJobBytes = 160 << 10;
constexpr uint32_t kMostSmallJobs = 8;
constexpr uint32_t kFilesAtFullSpeed = 3;
constexpr size_t kMostThreads = 2048;
// The largest job fits in this, which is never read into.
constexpr uint32_t kStagingKeptClear = 20 << 20;
constexpr std::chrono::seconds kStopTime(2);

}  // namespace

ReadPool::~ReadPool() {
  Stop();
  for (std::thread& thread : threads_) thread.join();
}

bool ReadPool::Stop() {
  staging_->Close();
  std::unique_lock lock(mutex_);
  stopping_ = true;
  work_to_do_.notify_all();
  return job_done_.wait_for(lock, kStopTime, [this] { return started_.empty(); });
}

uint32_t ReadPool::most_working() const { return threads_per_file_ * kFilesAtFullSpeed; }

void ReadPool::AddThread() {
  Result<std::thread> thread = StartThread("tesserad-read", [this] { Work(); });
  if (thread.ok()) threads_.push_back(*std::move(thread));
}

void ReadPool::Read(std::shared_ptr<OpenPageFile> file, uint32_t tile,
                    std::unique_ptr<FillJob> job) {
  const bool job_is_small = job->bytes <= kSmallJobBytes;
  std::unique_lock lock(mutex_);
  const bool file_has_room = file->busy_threads < threads_per_file_;
  const auto [entry, is_new] = lane_of_.try_emplace({file.get(), tile, job->fills[0].client});
  if (is_new) entry->second = lanes_.insert(lanes_.end(), {std::move(file), tile});
  entry->second->jobs.push_back(std::move(job));
  if (++waiting_jobs_ + started_.size() > threads_.size() && threads_.size() < most_working())
    AddThread();
  if (file_has_room)
    WakeOne(lock, job_is_small && waiting_jobs_ <= kMostSmallJobs ? waiting_jobs_.load() : 1);
}

bool ReadPool::ReplaceHungThreads() {
  if (waiting_jobs_ == 0) return false;
  const std::lock_guard lock(mutex_);
  if (NextLane() == lanes_.end()) return false;
  const auto hung = std::ranges::upper_bound(started_, Clock::now() - kHungTime);
  const size_t most = std::min(
      kMostThreads, most_working() + static_cast<size_t>(std::distance(started_.begin(), hung)));
  const size_t wanted = std::min(most, waiting_jobs_ + started_.size());
  for (size_t count = threads_.size(); count < wanted && sleeping_ == 0; ++count) AddThread();
  return true;
}

// A wake-up costs as much as five pages do in the core, so the threads wake each other.
void ReadPool::WakeOne(std::unique_lock<std::mutex>& lock, uint32_t most_waking) {
  const bool wake = waking_ < std::min(sleeping_, most_waking);
  waking_ += wake;
  lock.unlock();
  if (wake) work_to_do_.notify_one();
}

std::list<ReadPool::Lane>::iterator ReadPool::NextLane() {
  return std::ranges::find_if(lanes_, [this](const Lane& any) {
    if (any.file->busy_threads >= threads_per_file_) return false;
    const auto mount = threads_on_.find(Mount(any.file->device, any.jobs.front()->fills[0].client));
    return mount == threads_on_.end() || mount->second < most_working();
  });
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
    const std::shared_ptr<OpenPageFile> file = lane->file;
    const uint32_t tile = lane->tile;
    std::unique_ptr<FillJob> job = std::move(lane->jobs.front());
    const Mount mount(file->device, job->fills[0].client);
    lane->jobs.pop_front();
    --waiting_jobs_;
    if (lane->jobs.empty()) {
      lane_of_.erase({file.get(), tile, mount.second});
      lanes_.erase(lane);
    } else {
      lanes_.splice(lanes_.end(), lanes_, lane);
    }
    ++file->busy_threads;
    ++threads_on_[mount];
    const auto started = started_.insert(started_.end(), Clock::now());
    const bool any_hangs = *started - started_.front() > kHungTime;
    WakeOne(lock, NextLane() == lanes_.end() ? 0 : waiting_jobs_.load());

    ReadJob(*file, tile, *job, any_hangs);
    sink_(std::move(job));
    lock.lock();
    --file->busy_threads;
    if (--threads_on_[mount] == 0) threads_on_.erase(mount);
    started_.erase(started);
    if (stopping_) job_done_.notify_all();
  }
}

void ReadPool::ReadJob(OpenPageFile& file, uint32_t tile, FillJob& job, bool any_hangs) {
  std::optional<StagingRange> range =
      staging_->Reserve(job.bytes, staging_->size() - kStagingKeptClear,
                        Clock::now() + (any_hangs ? 0 : 1) * kHungTime / 2);
  std::vector<std::byte> heap(range ? 0 : job.bytes);
  const std::span<std::byte> into = range ? range->bytes() : heap;
  std::vector<PageRead> reads(job.pieces.size());
  for (size_t i = 0; i < reads.size(); ++i) {
    reads[i].entry_number =
        file.reader.header().EntryNumber(tile, job.fills[i / job.layers].page, i % job.layers);
    reads[i].into = into.subspan(job.pieces[i].offset, job.pieces[i].bytes);
  }
  file.reader.Read(reads);
  if (!range) {
    range = staging_->Reserve(job.bytes, staging_->size(), Clock::time_point::max());
    if (!range) return job.FailAll(CancelledError("the daemon is stopping"));
    std::ranges::copy(heap, range->bytes().begin());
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
}

}  // namespace tessera
