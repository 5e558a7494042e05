#ifndef TESSERA_CLIENT_RUNTIME_PRODUCERS_H_
#define TESSERA_CLIENT_RUNTIME_PRODUCERS_H_

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "client/core/client_core.h"
#include "client/runtime/mailbox.h"
#include "client/runtime/task_queue.h"
#include "client/runtime/wire/connection.h"
#include "common/ipc/shared_memory.h"

namespace tessera {

// Has the application's producers fill the pages that the daemon orders, on threads of their own.
class Producers {
 public:
  Producers(const ClientCore& core, std::shared_ptr<Mailbox> mailbox, uint32_t threads)
      : core_(core), mailbox_(std::move(mailbox)), tasks_("tessera-produce", threads) {}
  // Waits for the callbacks that are running, and starts no others.
  ~Producers() { stopping_ = true; }

  void Add(Texture texture, const TextureLayout& layout, PageProducer producer);
  void Remove(Texture texture) { producers_.erase(texture.index); }

  // `connection` is null between sessions.
  void SetConnection(Connection* connection);
  void OnOrder(ProduceOrder order);

 private:
  struct Producer {
    Texture texture;
    TextureLayout layout;
    PageProducer fill;
  };
  struct Job {
    ProduceOrder order;
    std::weak_ptr<const Producer> producer;  // Expires when the texture closes.
    std::shared_ptr<const SharedMemory> staging;
  };

  Status OnStaging(SidePacket grant);
  Status Start(ProduceOrder order);
  ProducedPages Produce(const Job& job) const;
  static bool Fill(const Producer& producer, const Job& job, size_t index, ProducedPages& answer);

  const ClientCore& core_;
  const std::shared_ptr<Mailbox> mailbox_;
  std::map<uint32_t, std::shared_ptr<const Producer>> producers_;  // By index.
  Connection* connection_ = nullptr;
  std::shared_ptr<const SharedMemory> staging_;  // This session's.
  std::vector<ProduceOrder> awaiting_staging_;
  std::atomic<bool> stopping_ = false;
  TaskQueue tasks_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_PRODUCERS_H_
