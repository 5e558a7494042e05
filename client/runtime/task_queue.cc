#include "client/runtime/task_queue.h"

#include "common/base/status.h"
#include "common/base/thread.h"

namespace tessera {

TaskQueue::~TaskQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_task_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  RunPending();
}

Status TaskQueue::Post(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (!stopping_ && threads_.size() < max_threads_) {
    Result<std::thread> thread = StartThread(thread_name_, [this] { Work(); });
    if (!thread.ok() && threads_.empty()) return thread.status();
    if (thread.ok()) threads_.push_back(*std::move(thread));
  }
  lock.unlock();
  has_task_.notify_one();
  return OkStatus();
}

void TaskQueue::RunFirst(std::unique_lock<std::mutex>& lock) {
  std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  lock.unlock();
  task();
  task = nullptr;
  lock.lock();
}

void TaskQueue::RunPending() {
  for (std::unique_lock lock(mutex_); !tasks_.empty();) RunFirst(lock);
}

void TaskQueue::Work() {
  for (std::unique_lock lock(mutex_);; RunFirst(lock)) {
    has_task_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return;
  }
}

}  // namespace tessera
