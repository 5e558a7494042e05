#include "common/base/file_lanes.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "common/base/thread.h"

namespace tessera {
namespace {

// Files are often opened one after another.
constexpr std::chrono::milliseconds kLinger(50);

}  // namespace

struct FileLanes::State {
  struct Lane {
    std::deque<std::function<void()>> tasks;
    std::condition_variable has_task;
    bool has_thread = false;
  };

  void Serve(uint64_t key) {
    std::unique_lock lock(mutex);
    Lane& lane = lanes[key];
    while (lane.has_task.wait_for(lock, kLinger, [&lane] { return !lane.tasks.empty(); })) {
      std::function<void()> task = std::move(lane.tasks.front());
      lane.tasks.pop_front();
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
    }
    lanes.erase(key);
  }

  std::mutex mutex;
  std::map<uint64_t, Lane> lanes;
};

FileLanes::FileLanes() : state_(std::make_shared<State>()) {}

void FileLanes::Post(uint64_t lane, std::function<void()> task) const {
  const std::lock_guard lock(state_->mutex);
  State::Lane& into = state_->lanes[lane];
  into.tasks.push_back(std::move(task));
  into.has_task.notify_one();
  if (into.has_thread) return;
  // Without a thread, the task waits for the lane's next one.
  Result<std::thread> thread =
      StartThread("tessera-files", [state = state_, lane] { state->Serve(lane); });
  into.has_thread = thread.ok();
  if (thread.ok()) thread->detach();
}

}  // namespace tessera
