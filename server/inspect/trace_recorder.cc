#include "server/inspect/trace_recorder.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "common/base/status.h"
#include "server/log.h"

namespace tessera {
namespace {

constexpr size_t kMaxQueuedBytes = 64 << 20;

using Frames = std::chrono::duration<int64_t, std::ratio<1, kTraceFramesPerSecond>>;

}  // namespace

// Turns events into steps in which a page enters a view once and leaves it once, even if the client
// has its texture open twice.
class TraceRecorder::Transcriber {
 public:
  explicit Transcriber(TraceWriter& writer) : writer_(writer) {}

  void Write(const Event& event) {
    Client& client = clients_[Raw(event.client)];
    step_ = {event.frame, Raw(event.client)};
    switch (event.kind) {
      case Event::Kind::kOpen:
        Open(client, event);
        break;
      case Event::Kind::kClose:
        Close(client, event.handle);
        break;
      case Event::Kind::kWant:
      case Event::Kind::kDrop:
        for (const uint64_t page : event.pages)
          Change(client, WirePage(page), event.reason, event.kind == Event::Kind::kWant);
        if ((event.reason & kExactReasons) != 0) ReplaceExactSet(client, event.reason, event.pages);
        break;
    }
    if (!step_.events.empty()) writer_.Write(step_);
  }

 private:
  struct Texture {
    uint32_t number = 0;  // In the trace.
    uint32_t handles = 0;
  };
  struct Handle {
    TextureId texture{};
    absl::flat_hash_map<WirePage, uint8_t> reasons;
  };
  struct Client {
    absl::flat_hash_map<TextureHandle, Handle> handles;
    absl::flat_hash_map<PageKey, uint32_t> view;         // For each page, the handles that want it.
    std::map<Reason, std::vector<uint64_t>> exact_sets;  // Sorted.
  };

  void Open(Client& client, const Event& event) {
    Texture& texture = textures_[event.texture];
    if (texture.handles++ == 0) texture.number = writer_.Declare(*event.layout);
    client.handles[event.handle].texture = event.texture;
  }

  void Close(Client& client, TextureHandle number) {
    const auto closed = client.handles.extract(number);
    Texture& texture = textures_[closed.mapped().texture];
    for (const auto& [page, reasons] : closed.mapped().reasons)
      Count(client, page.In(texture.number), false);
    --texture.handles;
  }

  void Change(Client& client, WirePage page, Reason reason, bool wanted) {
    const auto handle = client.handles.find(page.texture());
    if (handle == client.handles.end()) return;
    uint8_t& reasons = handle->second.reasons[page];
    const bool was_wanted = reasons != 0;
    reasons = wanted ? reasons | reason : reasons & ~reason;
    if (was_wanted != (reasons != 0))
      Count(client, page.In(textures_[handle->second.texture].number), wanted);
    if (reasons == 0) handle->second.reasons.erase(page);
  }

  void ReplaceExactSet(Client& client, Reason reason, std::vector<uint64_t> pages) {
    std::ranges::sort(pages);
    for (const uint64_t page : client.exact_sets[reason]) {
      if (!std::ranges::binary_search(pages, page)) Change(client, WirePage(page), reason, false);
    }
    client.exact_sets[reason] = std::move(pages);
  }

  void Count(Client& client, PageKey page, bool enters) {
    uint32_t& handles = client.view[page];
    handles = enters ? handles + 1 : handles - 1;
    if (handles == (enters ? 1 : 0)) step_.events.push_back({page, enters});
    if (handles == 0) client.view.erase(page);
  }

  TraceWriter& writer_;
  absl::flat_hash_map<TextureId, Texture> textures_;  // By the core's number, which it reuses.
  absl::flat_hash_map<uint32_t, Client> clients_;
  TraceStep step_;
};

Result<std::unique_ptr<TraceRecorder>> TraceRecorder::Create(const std::string& path) {
  ASSIGN_OR_RETURN(TraceWriter writer, TraceWriter::Create(path));
  return std::unique_ptr<TraceRecorder>(new TraceRecorder(std::move(writer)));
}

TraceRecorder::TraceRecorder(TraceWriter writer)
    : writer_(std::move(writer)), thread_(&TraceRecorder::WriteQueued, this) {}

TraceRecorder::~TraceRecorder() { Stop(); }

void TraceRecorder::Open(ClientId client, TextureHandle handle, TextureId texture,
                         const TextureLayout& layout) {
  Queue({.kind = Event::Kind::kOpen,
         .client = client,
         .handle = handle,
         .texture = texture,
         .layout = layout});
}

void TraceRecorder::Close(ClientId client, TextureHandle handle) {
  Queue({.kind = Event::Kind::kClose, .client = client, .handle = handle});
}

void TraceRecorder::Change(ClientId client, Reason reason, std::vector<uint64_t> pages,
                           bool wanted) {
  Queue({wanted ? Event::Kind::kWant : Event::Kind::kDrop, client, reason, std::move(pages)});
}

void TraceRecorder::Queue(Event event) {
  if (cut_short_) return;
  const auto now = std::chrono::steady_clock::now();
  if (!first_event_) first_event_ = now;
  event.frame = std::chrono::duration_cast<Frames>(now - *first_event_).count();
  const std::lock_guard lock(mutex_);
  queued_bytes_ += sizeof event + event.pages.size() * sizeof(uint64_t);
  cut_short_ = queued_bytes_ > kMaxQueuedBytes;
  if (cut_short_) return LogWarning("the trace ends here: it cannot be written fast enough");
  queue_.push_back(std::move(event));
  has_work_.notify_one();
}

void TraceRecorder::WriteQueued() {
  Transcriber transcriber(writer_);
  for (bool last = false; !last;) {
    std::vector<Event> events;
    {
      std::unique_lock lock(mutex_);
      has_work_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
      events.swap(queue_);
      queued_bytes_ = 0;
      last = stopping_;
    }
    for (const Event& event : events) transcriber.Write(event);
  }
}

void TraceRecorder::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

Status TraceRecorder::Finish() {
  Stop();
  return writer_.Finish();
}

}  // namespace tessera
