#ifndef TESSERA_SERVER_INSPECT_TRACE_RECORDER_H_
#define TESSERA_SERVER_INSPECT_TRACE_RECORDER_H_

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "common/format/trace_writer.h"
#include "server/residency/views.h"

namespace tessera {

// Writes down which pages each client asks for, as a trace. The daemon's loop only queues what it
// is told; a thread of the recorder's own works out the changes and writes them. If that falls far
// behind, the trace ends there, and the daemon goes on.
//
// Pages have the client's own texture numbers. Those of textures that are not open are passed over.
class TraceRecorder {
 public:
  static Result<std::unique_ptr<TraceRecorder>> Create(const std::string& path);
  ~TraceRecorder();

  void Open(ClientId client, TextureHandle handle, TextureId texture, const TextureLayout& layout);
  void Close(ClientId client, TextureHandle handle);
  // A page is in the trace's view while it has any reason. An exact set or frame replaces the one
  // before.
  void Change(ClientId client, Reason reason, std::vector<uint64_t> pages, bool wanted);

  // Writes what is queued, and makes the file appear.
  Status Finish();

 private:
  class Transcriber;
  struct Event {
    enum class Kind : uint8_t { kOpen, kClose, kWant, kDrop };

    Kind kind;
    ClientId client;
    Reason reason = kInView;
    std::vector<uint64_t> pages;
    TextureHandle handle{};
    TextureId texture{};
    std::optional<TextureLayout> layout;
    uint32_t frame = 0;
  };

  explicit TraceRecorder(TraceWriter writer);
  void Queue(Event event);
  void WriteQueued();
  void Stop();

  TraceWriter writer_;
  std::optional<std::chrono::steady_clock::time_point> first_event_;
  bool cut_short_ = false;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<Event> queue_;
  size_t queued_bytes_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_INSPECT_TRACE_RECORDER_H_
