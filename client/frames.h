#ifndef TESSERA_CLIENT_FRAMES_H_
#define TESSERA_CLIENT_FRAMES_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "client/frame_set.h"
#include "client/retired_frame.h"

namespace tessera {

// The frames in flight. Beginning and ending one waits for nothing: a thread of its own waits for
// the GPU, reads the feedback and lets go of what the frame used.
class Frames {
 public:
  // Both are called on that thread: `on_retired` also for an abandoned frame, and `on_released`
  // when, after a pause, the last frame's atlases have been let go.
  static Result<std::unique_ptr<Frames>> Create(const DeviceApi& api, const ClientOptions& options,
                                                Exchange& exchange,
                                                std::function<void(RetiredFrame)> on_retired,
                                                std::function<void()> on_released);
  ~Frames();

  VkDescriptorSetLayout set_layout() const { return passes_->set_layout(); }
  uint64_t device_bytes() const { return device_bytes_; }
  uint64_t last_exact_frame() const { return last_exact_frame_; }

  Result<Frame> Begin(VkCommandBuffer commands, Feedback feedback);
  Status End(VkCommandBuffer commands, VkSemaphore timeline, uint64_t value);
  void Retire(uint64_t number);
  void Abandon();

 private:
  using SharedBuffer = std::shared_ptr<const Buffer>;
  enum class State : uint8_t { kRecording, kEnded, kOver, kAbandoned };

  struct Context {
    FrameSet set;
    SharedBuffer writes;
    SharedBuffer readback;
    // These stay until the context is used again, so only the recording thread frees a buffer.
    SharedBuffer records;
    SharedBuffer table;
    SharedBuffer marks;

    std::shared_ptr<const Imports> imports;
    uint64_t number = 0;
    uint64_t version = 0;
    Feedback feedback = Feedback::kNone;
    State state = State::kRecording;
    VkSemaphore timeline = VK_NULL_HANDLE;
    uint64_t value = 0;
  };

  Frames(const DeviceApi& api, const ClientOptions& options, Exchange& exchange)
      : api_(api), options_(options), exchange_(exchange) {}
  Result<Context*> NextContext();
  Result<Frame> Record(VkCommandBuffer commands, Context& context,
                       const Exchange::FrameStart& start);
  Status Replace(SharedBuffer& buffer, uint64_t bytes, Buffer::Place place);
  Status SizeBuffers(Context& context, size_t write_count);
  void SetState(uint64_t number, State state);
  void AwaitFrames();
  RetiredFrame Finish(Context& context, bool abandoned);

  const DeviceApi& api_;
  const ClientOptions& options_;
  Exchange& exchange_;
  std::function<void(RetiredFrame)> on_retired_;
  std::function<void()> on_released_;
  std::shared_ptr<Passes> passes_;
  std::atomic<uint64_t> device_bytes_ = 0;
  std::atomic<uint64_t> last_exact_frame_ = 0;
  std::atomic<uint32_t> wanted_mark_cells_;
  std::atomic<bool> marks_overflowed_ = false;

  // For the recording thread alone.
  SharedBuffer records_;
  SharedBuffer table_;
  SharedBuffer marks_;
  // What the last frame was to do. If it was abandoned, the next one does it too.
  Changes changes_;
  bool clear_marks_ = false;
  uint32_t marks_layout_ = 1;
  bool first_ = true;
  bool redo_ = true;
  uint64_t last_number_ = 0;
  Context* recording_ = nullptr;

  std::mutex mutex_;
  std::condition_variable state_changed_;
  std::list<Context> in_flight_;  // Oldest first.
  std::list<Context> idle_;
  bool stopping_ = false;
  // The waiter's. A frame can finish before its vkQueueSubmit() has returned, and the validation
  // layer (1.3.239) crashes if an image is destroyed in between. So a frame's imports stay until
  // the next frame is over, or until none has come for a while.
  std::shared_ptr<const Imports> last_imports_;
  std::thread waiter_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_FRAMES_H_
