#ifndef TESSERA_CLIENT_RUNTIME_TASK_QUEUE_H_
#define TESSERA_CLIENT_RUNTIME_TASK_QUEUE_H_

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "tessera/status.h"

namespace tessera {

// Runs tasks on threads that it starts as they are needed. With no threads, they wait for
// RunPending(). Thread-safe.
class TaskQueue {
 public:
  TaskQueue(const char* thread_name, uint32_t max_threads)
      : thread_name_(thread_name), max_threads_(max_threads) {}
  // Waits for the running tasks, and runs the rest itself.
  ~TaskQueue();

  // Fails if the queue has no thread and cannot start one. The task stays queued.
  Status Post(std::function<void()> task);
  void RunPending();

 private:
  void Work();
  void RunFirst(std::unique_lock<std::mutex>& lock);

  const char* const thread_name_;
  const uint32_t max_threads_;
  std::mutex mutex_;
  std::condition_variable has_task_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  bool stopping_ = false;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_TASK_QUEUE_H_
