#include "client/frames.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "common/base/status.h"

namespace tessera {
namespace {

constexpr size_t kMaxFramesInFlight = 64;
constexpr uint32_t kMinMarkCells = 1 << 13;
constexpr uint32_t kMaxMarkCells = 1 << 21;
constexpr size_t kMinWrites = 4096;
constexpr size_t kHeaderWrites = 3;
// So that the thread notices an abandoned frame, whose value may never be signalled.
constexpr uint64_t kWaitSliceNs = 50'000'000;
constexpr auto kHoldImports = std::chrono::milliseconds(250);

uint32_t MarkCells(const Buffer& marks) { return marks.size() / sizeof(Cell) - 1; }

}  // namespace

Result<std::unique_ptr<Frames>> Frames::Create(const DeviceApi& api, const ClientOptions& options,
                                               Exchange& exchange,
                                               std::function<void(RetiredFrame)> on_retired,
                                               std::function<void()> on_released) {
  std::unique_ptr<Frames> frames(new Frames(api, options, exchange));
  ASSIGN_OR_RETURN(frames->passes_, Passes::Create(api, options.vulkan));
  frames->wanted_mark_cells_ = kMinMarkCells;
  frames->on_retired_ = std::move(on_retired);
  frames->on_released_ = std::move(on_released);
  frames->waiter_ = std::thread(&Frames::AwaitFrames, frames.get());
  return frames;
}

Frames::~Frames() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  state_changed_.notify_one();
  if (waiter_.joinable()) waiter_.join();
}

Result<Frames::Context*> Frames::NextContext() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    if (in_flight_.size() >= kMaxFramesInFlight) {
      return FailedPreconditionError(
          "64 frames are in flight; signal each frame's timeline value, or call RetireFrame() or "
          "AbandonFrame()");
    }
    lock.unlock();
    ASSIGN_OR_RETURN(FrameSet set, FrameSet::Create(api_, *passes_));
    lock.lock();
    idle_.push_back({.set = std::move(set)});
  }
  in_flight_.splice(in_flight_.end(), idle_, idle_.begin());
  in_flight_.back().number = ++last_number_;
  in_flight_.back().state = State::kRecording;
  return &in_flight_.back();
}

Result<Frame> Frames::Begin(VkCommandBuffer commands, Feedback feedback) {
  if (recording_ != nullptr)
    return FailedPreconditionError("the previous frame was neither ended nor abandoned");
  ASSIGN_OR_RETURN(recording_, NextContext());
  if (!std::exchange(redo_, false)) {
    changes_.Clear();
    clear_marks_ = first_ = false;
  }
  Exchange::FrameStart start = exchange_.BeginFrame(last_number_, changes_);
  recording_->imports = std::move(start.imports);
  recording_->version = start.version;
  recording_->feedback = feedback;
  if (feedback == Feedback::kExact) last_exact_frame_ = last_number_;
  Result<Frame> frame = Record(commands, *recording_, start);
  if (!frame.ok()) Abandon();
  return frame;
}

Status Frames::Replace(SharedBuffer& buffer, uint64_t bytes, Buffer::Place place) {
  if (buffer && buffer->size() == bytes) return OkStatus();
  ASSIGN_OR_RETURN(Buffer created, Buffer::Create(api_, bytes,
                                                  VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                                      VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                                  place, options_.vulkan.allocator));
  if (place == Buffer::Place::kReadback) std::ranges::fill(created.mapped(), std::byte{});
  device_bytes_ += bytes;
  buffer = SharedBuffer(new Buffer(std::move(created)), [this](const Buffer* freed) {
    device_bytes_ -= freed->size();
    delete freed;
  });
  return OkStatus();
}

Status Frames::SizeBuffers(Context& context, size_t write_count) {
  const uint64_t mark_bytes = (wanted_mark_cells_ + 1) * sizeof(Cell);
  // Laid out anew, marks that overflow again drop other pages.
  if (marks_overflowed_.exchange(false)) {
    ++marks_layout_;
    clear_marks_ = true;
  }
  clear_marks_ = clear_marks_ || !marks_ || marks_->size() != mark_bytes;
  RETURN_IF_ERROR(Replace(marks_, mark_bytes, Buffer::Place::kDevice));
  RETURN_IF_ERROR(
      Replace(records_, changes_.records.size() * sizeof(Cell), Buffer::Place::kDevice));
  RETURN_IF_ERROR(Replace(table_, changes_.table.size() * sizeof(Cell), Buffer::Place::kDevice));
  RETURN_IF_ERROR(Replace(context.readback, mark_bytes, Buffer::Place::kReadback));
  if (!context.writes || context.writes->size() < write_count * sizeof(CellWrite)) {
    RETURN_IF_ERROR(Replace(context.writes,
                            std::bit_ceil(std::max(write_count, kMinWrites)) * sizeof(CellWrite),
                            Buffer::Place::kUpload));
  }
  context.records = records_;
  context.table = table_;
  context.marks = marks_;
  return OkStatus();
}

Result<Frame> Frames::Record(VkCommandBuffer commands, Context& context,
                             const Exchange::FrameStart& start) {
  const size_t write_count =
      kHeaderWrites + changes_.records.writes().size() + changes_.table.writes().size();
  RETURN_IF_ERROR(SizeBuffers(context, write_count));
  const std::shared_ptr<const ImportedLease>& lease = context.imports->lease;
  context.set.BindBuffer(TESSERA_BINDING_RECORDS, records_->get(), records_);
  context.set.BindBuffer(TESSERA_BINDING_TABLE, table_->get(), table_);
  context.set.BindBuffer(TESSERA_BINDING_MARKS, marks_->get(), marks_);
  context.set.BindBuffer(TESSERA_BINDING_WRITES, context.writes->get(), context.writes);
  context.set.BindBuffer(TESSERA_BINDING_READBACK, context.readback->get(), context.readback);
  if (lease) {
    context.set.BindBuffer(TESSERA_BINDING_LEASES, lease->buffer.object.get(), lease);
  } else {
    context.set.BindBuffer(TESSERA_BINDING_LEASES, passes_->blank_lease().get(), passes_);
  }
  context.set.BindAtlases(context.imports);

  const uint32_t marks_mask = context.feedback == Feedback::kNone ? 0 : MarkCells(*marks_) - 1;
  const auto fade_ms =
      static_cast<uint32_t>(context.feedback == Feedback::kExact ? 0 : options_.fade_in.count());
  const uint32_t phase = tessera_hash(context.number, 0) >> 28;
  CellWrite* next = context.writes->mapped<CellWrite>().data();
  *next++ = {0,
             {start.table_capacity - 1, marks_mask,
              phase << 28 | (tessera_hash(marks_layout_, 0) >> 4), NowMs()}};
  *next++ = {1, {lease ? lease->index : 0, lease ? lease->stamp : 1, start.texture_count, fade_ms}};
  *next++ = {TESSERA_TARGET_MARKS << TESSERA_TARGET_SHIFT, {}};
  std::ranges::copy(changes_.table.writes(),
                    std::ranges::copy(changes_.records.writes(), next).out);

  std::vector<VkBuffer> to_clear;
  if (changes_.records.reset()) to_clear.push_back(records_->get());
  if (changes_.table.reset()) to_clear.push_back(table_->get());
  if (clear_marks_) to_clear.push_back(marks_->get());
  std::vector<VkImage> to_acquire;
  for (size_t index = 0; index < context.imports->atlases.size(); ++index) {
    if (changes_.written_atlases[index] && context.imports->atlases[index])
      to_acquire.push_back(context.imports->atlases[index]->image());
  }
  passes_->RecordUpdate(commands, {context.set.get(), first_, to_clear, to_acquire,
                                   static_cast<uint32_t>(write_count)});
  return Frame{context.number, context.set.get(), records_->get(),
               table_->get(),  marks_->get(),     write_count * sizeof(CellWrite)};
}

Status Frames::End(VkCommandBuffer commands, VkSemaphore timeline, uint64_t value) {
  if (recording_ == nullptr) return FailedPreconditionError("no frame has been begun");
  Context& context = *std::exchange(recording_, nullptr);
  if (context.feedback != Feedback::kNone)
    passes_->RecordCompaction(commands, context.set.get(), MarkCells(*context.marks));
  context.timeline = timeline;
  context.value = value;
  SetState(context.number, State::kEnded);
  return OkStatus();
}

void Frames::Retire(uint64_t number) { SetState(number, State::kOver); }

void Frames::Abandon() {
  recording_ = nullptr;
  redo_ = true;
  SetState(last_number_, State::kAbandoned);
}

void Frames::SetState(uint64_t number, State state) {
  {
    const std::lock_guard lock(mutex_);
    const auto frame = std::ranges::find(in_flight_, number, &Context::number);
    if (frame == in_flight_.end() || frame->state > State::kEnded ||
        (state == State::kOver && frame->state != State::kEnded))
      return;
    frame->state = state;
  }
  state_changed_.notify_one();
}

void Frames::AwaitFrames() {
  for (std::unique_lock lock(mutex_); !stopping_;) {
    Context* const oldest = in_flight_.empty() ? nullptr : &in_flight_.front();
    const State state = oldest != nullptr ? oldest->state : State::kRecording;
    if (state == State::kRecording ||
        (state == State::kEnded && oldest->timeline == VK_NULL_HANDLE)) {
      if (!last_imports_) {
        state_changed_.wait(lock);
      } else if (state_changed_.wait_for(lock, kHoldImports) == std::cv_status::timeout) {
        lock.unlock();
        last_imports_.reset();
        on_released_();
        lock.lock();
      }
      continue;
    }
    lock.unlock();
    if (state == State::kEnded) {
      const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                     .semaphoreCount = 1,
                                     .pSemaphores = &oldest->timeline,
                                     .pValues = &oldest->value};
      // On a lost device nothing runs any more, and there is no feedback.
      const VkResult result = api_.WaitSemaphores(api_.device, &info, kWaitSliceNs);
      if (result != VK_TIMEOUT)
        SetState(oldest->number, result == VK_SUCCESS ? State::kOver : State::kAbandoned);
      lock.lock();
      continue;
    }
    RetiredFrame retired = Finish(*oldest, state == State::kAbandoned);
    lock.lock();
    idle_.splice(idle_.end(), in_flight_, in_flight_.begin());
    lock.unlock();
    on_retired_(std::move(retired));
    lock.lock();
  }
}

RetiredFrame Frames::Finish(Context& context, bool abandoned) {
  exchange_.EndOfFrame(context.number);
  last_imports_ = std::move(context.imports);
  RetiredFrame retired{context.number, context.version,
                       abandoned ? Feedback::kNone : context.feedback};
  if (retired.feedback == Feedback::kNone) return retired;

  const std::span<Cell> cells = context.readback->mapped<Cell>();
  retired.overflowed = cells[0][0] != 0;
  if (retired.overflowed) marks_overflowed_ = true;
  retired.degraded = cells[0][1] != 0;
  for (size_t index = 1; index < cells.size() && cells[index][1] != 0; ++index) {
    const Cell cell = std::exchange(cells[index], {});
    retired.marks.push_back({PageKey(uint64_t{cell[1]} << 32 | (cell[0] - 1)), cell[2]});
  }
  // A third full at most, and smaller again only when nearly empty.
  const uint32_t had = MarkCells(*context.marks);
  const auto suffices = static_cast<uint32_t>(std::bit_ceil(retired.marks.size() * 3));
  if (retired.overflowed || suffices > had || suffices * 32 < had) {
    wanted_mark_cells_ =
        std::clamp(retired.overflowed ? had * 4 : suffices, kMinMarkCells, kMaxMarkCells);
  }
  return retired;
}

}  // namespace tessera
