#ifndef TESSERA_CLIENT_PRODUCER_POOL_H_
#define TESSERA_CLIENT_PRODUCER_POOL_H_

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "common/ipc/event_loop.h"
#include "common/ipc/shared_memory.h"
#include "common/ipc/wire.h"
#include "tessera/tessera.h"

namespace tessera {

// The threads on which the application's producers fill pages into staging memory.
class ProducerPool {
 public:
  struct Job {
    v1::ProduceOrder order;
    Texture texture;
    std::shared_ptr<const TextureLayout> layout;
    std::weak_ptr<const PageProducer> producer;  // Expires when the texture closes.
    std::shared_ptr<const SharedMemory> staging;
    absl::AnyInvocable<void(v1::Produced)> done;
  };

  explicit ProducerPool(uint32_t threads) : max_threads_(threads) {}
  // Waits for the callbacks that are running, and drops the rest.
  ~ProducerPool();

  void Add(Job job);

 private:
  void Work();
  bool Produce(const Job& job, int index, v1::Produced& answer) const;

  const uint32_t max_threads_;
  std::mutex mutex_;
  std::condition_variable work_to_do_;
  std::deque<Job> jobs_;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_PRODUCER_POOL_H_
