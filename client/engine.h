#ifndef TESSERA_CLIENT_ENGINE_H_
#define TESSERA_CLIENT_ENGINE_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "client/open_textures.h"
#include "client/producer_pool.h"
#include "client/region.h"

namespace tessera {

// The library's thread. It keeps a session with the daemon, and replaces a lost one. But for the
// first four, its methods are for that thread alone, through Post().
class Engine {
 public:
  using Answer = std::shared_ptr<std::promise<Result<bool>>>;

  // `device` and `api` are null for a client without a device.
  Engine(const ClientOptions& options, const PhysicalDevice* device, const DeviceApi* api,
         Exchange& exchange, TextureRegistry& registry);
  ~Engine();
  // Makes the first attempt to connect, and starts the thread.
  Status Start();
  void Post(EventLoop::Task task) { loop_.Post(std::move(task)); }
  ClientStats stats() const;

  OpenTextures& textures() { return textures_; }
  void OnFrame(RetiredFrame frame);
  void Request(std::span<const PageKey> pages, uint32_t importance) {
    Send(wanted_.Request(pages, importance));
  }
  void Prefetch(std::vector<PageKey> pages);
  void SetPinned(std::span<const PageKey> pages, bool pinned);
  void Invalidate(Texture texture, std::span<const PageRect> rects);
  void Sync(Answer answer);
  void RequireExact(std::vector<PageKey> pages, Answer answer);
  void FinishExactFrame(uint64_t frame, Answer answer);
  // Its caller waits no longer.
  void GiveUp(const Answer& answer);

 private:
  struct Exact {
    Answer answer;
    uint64_t frame = 0;  // Whose feedback gives the pages, if any does.
    std::optional<std::vector<PageKey>> pages;
    uint64_t id = 0;  // 0 until it is sent.
  };
  struct PendingSync {
    Answer answer;
    uint64_t id = 0;  // Likewise.
  };

  void Run();
  Status Connect();
  void KeepConnecting(Clock::duration delay);
  void OnLoss();
  void MakeRoomForSuccessor();
  void EndRound();
  void PublishStats();

  Status OnMessage(const v1::DaemonMessage& message);
  Status CatchUp();
  Status Apply(const v1::DaemonMessage& message);
  void OnNotice(const v1::Notice& notice);
  Status Produce(const v1::ProduceOrder& order);
  void OnRefusal(const Status& refusal);
  void OnBound(uint32_t tile);
  void Send(ViewChanges changes);
  void SendDropped(std::span<const uint64_t> pages);
  void SendPin(std::vector<PageKey> pages);
  void AddPages(std::span<const PageKey> pages,
                google::protobuf::RepeatedField<uint64_t>& into) const;

  // In engine_exact.cc.
  void SetExact(Exact exact);
  void SendExact();
  void OnExactAnswer(const v1::ExactAnswer& answer);
  Result<bool> JudgeExactFrame() const;
  std::vector<PageKey> PagesOfExactFrame() const;

  const ClientOptions& options_;
  const PhysicalDevice* device_;
  EventLoop loop_;
  Replica replica_;
  WantedPages wanted_;
  OpenTextures textures_;
  std::unique_ptr<Connection> connection_;
  std::deque<v1::DaemonMessage> behind_import_;
  std::shared_ptr<const SharedMemory> staging_;
  Status last_connect_error_;
  Clock::time_point connected_at_;
  bool making_room_ = false;

  std::vector<PageKey> prefetches_;
  std::deque<std::vector<PageKey>> unanswered_pins_;
  std::vector<PendingSync> syncs_;
  Status first_refusal_;
  uint64_t last_id_ = 0;

  std::optional<Exact> exact_;
  std::vector<PageKey> exact_pages_;  // The set that holds now.
  bool exact_pages_unsent_ = false;
  bool repeating_exact_frame_ = false;
  RetiredFrame exact_frame_;
  uint64_t last_retired_frame_ = 0;

  ClientStats stats_;
  mutable std::mutex stats_mutex_;
  ClientStats published_stats_;

  bool stopping_ = false;
  ProducerPool producers_;
  std::thread thread_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_ENGINE_H_
