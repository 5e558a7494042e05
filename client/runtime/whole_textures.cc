#include "client/runtime/whole_textures.h"

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>

#include "client/runtime/wire/fields.h"
#include "common/base/status.h"

namespace tessera {
namespace {

// Of all clients, so that one client's texture is never taken for another's.
std::atomic<uint64_t> last_id = 0;

Status NotOpen() { return NotFoundError("that whole texture is not open in this client"); }

Result<ExportedMemory> MemoryOf(const WholeSession::Block& block) {
  ASSIGN_OR_RETURN(UniqueFd fd, Duplicate(block.fd.get()));
  return ExportedMemory{std::move(fd), block.bytes, block.type_index};
}

}  // namespace

class WholeTextures::Inbox {
 public:
  void Put(WholeSession::Event event) {
    const std::lock_guard lock(mutex_);
    events_.push_back(std::move(event));
    arrived_.notify_one();
  }

  std::optional<WholeSession::Event> Take(Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_until(lock, deadline, [this] { return !events_.empty(); }))
      return std::nullopt;
    WholeSession::Event event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<WholeSession::Event> events_;
};

Result<WholeTexture> WholeTextures::Open(const WholeKey& key, const std::string& name,
                                         const WriteTexels& write, Clock::time_point deadline) {
  const WholePlan& plan = key.plan;
  const uint64_t id = ++last_id;
  const auto inbox = std::make_shared<Inbox>();
  const bool at_offsets = backend_ == nullptr || backend_->traits().imports_at_offsets;
  mailbox_->Post(
      [&session = session_, id, inbox,
       whole = WholeToOpen{key, at_offsets ? WholeMemory::kAny : WholeMemory::kOwn, name}] {
        session.Open(id, whole, std::bind_front(&Inbox::Put, inbox));
      });
  const auto close = [id](WholeTextures* self) {
    self->mailbox_->Post([&session = self->session_, id] { session.Close(id); });
  };
  // Also if memory runs out, or others would wait for texels that never come.
  std::unique_ptr<WholeTextures, decltype(close)> unless_opened(this, close);

  ASSIGN_OR_RETURN(const WholeSession::Resident resident,
                   Await(id, *inbox, plan.bytes(), write, deadline));
  const std::lock_guard lock(mutex_);
  Imported imported{{id, plan.kind, plan.format, plan.width, plan.height, plan.images, plan.mips}};
  if (backend_ != nullptr) RETURN_IF_ERROR(MakeImport(plan, resident, imported));
  const WholeTexture texture = (open_[id] = std::move(imported)).texture;
  std::ignore = unless_opened.release();
  return texture;
}

Result<WholeSession::Resident> WholeTextures::Await(uint64_t id, Inbox& inbox, uint64_t bytes,
                                                    const WriteTexels& write,
                                                    Clock::time_point deadline) {
  const auto answer = [&](uint64_t in_session, uint32_t step, uint64_t value) {
    mailbox_->Post([=, &session = session_] { session.Supply(id, in_session, step, value); });
  };
  std::unique_ptr<std::byte[]> texels;
  std::string reason;
  while (std::optional<WholeSession::Event> event = inbox.Take(deadline)) {
    if (auto* resident = std::get_if<WholeSession::Resident>(&*event)) return std::move(*resident);
    if (const auto* refusal = std::get_if<Status>(&*event)) return *refusal;
    const auto* wait = std::get_if<WholeWait>(&*event);
    reason = wait != nullptr ? wait->reason : "";
    if (const auto* prepare = std::get_if<WholeSession::Prepare>(&*event)) {
      if (!texels) {
        answer(prepare->session, field::supply_whole::kPrepared, 0);
        texels = std::make_unique_for_overwrite<std::byte[]>(bytes);
        RETURN_IF_ERROR(write({texels.get(), bytes}));
      }
      answer(prepare->session, field::supply_whole::kPrepared, 1);
    }
    if (const auto* stage = std::get_if<WholeSession::Stage>(&*event)) {
      const WholePart& part = stage->part;
      const std::span<std::byte> staging = stage->staging->bytes();
      if (!texels || part.first_byte > bytes || part.bytes > bytes - part.first_byte ||
          uint64_t{part.offset} + part.bytes > staging.size())
        return InternalError("the daemon asked for texels that the texture does not have");
      std::memcpy(&staging[part.offset], &texels[part.first_byte], part.bytes);
      answer(stage->session, field::supply_whole::kStaged, part.staging);
    }
  }
  if (!is_connected_()) reason = "no daemon is connected";
  return DeadlineExceededError("the whole texture was not resident in time" +
                               (reason.empty() ? "" : "; " + reason));
}

Status WholeTextures::MakeImport(const WholePlan& plan, const WholeSession::Resident& resident,
                                 Imported& into) {
  if (resident.place.dedicated) {
    ASSIGN_OR_RETURN(ExportedMemory memory, MemoryOf(*resident.block));
    ASSIGN_OR_RETURN(into.import, backend_->ImportWhole(plan, std::move(memory)));
  } else {
    into.block = resident.block.get();
    if (!blocks_.contains(into.block)) {
      ASSIGN_OR_RETURN(ExportedMemory memory, MemoryOf(*resident.block));
      ASSIGN_OR_RETURN(std::unique_ptr<Import> import, backend_->ImportBlock(std::move(memory)));
      blocks_[into.block] = {resident.block, std::move(import)};
    }
    ImportedBlock& block = blocks_.at(into.block);
    ++block.textures;
    Result<std::unique_ptr<WholeImport>> import =
        backend_->ImportWholeAt(plan, *block.import, resident.place.offset);
    if (!import.ok()) ReleaseBlock(into.block);
    ASSIGN_OR_RETURN(into.import, std::move(import));
  }
  into.import->Describe(into.texture);
  return OkStatus();
}

void WholeTextures::ReleaseBlock(const WholeSession::Block* block) {
  if (block != nullptr && --blocks_.at(block).textures == 0) blocks_.erase(block);
}

Result<WholeTexture> WholeTextures::Find(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = open_.find(id);
  if (found == open_.end()) return NotOpen();
  return found->second.texture;
}

Status WholeTextures::Close(uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = open_.find(id);
  if (found == open_.end()) return NotOpen();
  const WholeSession::Block* const block = found->second.block;
  open_.erase(found);
  ReleaseBlock(block);
  mailbox_->Post([&session = session_, id] { session.Close(id); });
  return OkStatus();
}

}  // namespace tessera
