// What the library's thread says to the daemon about pages, and what it does with the answers.
#include <algorithm>

#include "client/engine.h"
#include "common/base/status.h"

namespace tessera {
namespace {

// The daemon takes a message from each client in turn, and one with this many pages quickly.
constexpr size_t kPagesInCommand = 1024;

}  // namespace

void Engine::OnFrame(RetiredFrame frame) {
  last_retired_frame_ = frame.number;
  if (frame.feedback == Feedback::kNone) return;
  stats_.last_frame = {frame.number, frame.degraded, static_cast<uint32_t>(frame.marks.size())};
  if (frame.feedback == Feedback::kExact) {
    exact_frame_ = std::move(frame);
    Send(wanted_.See({}, 0, replica_.table()));
  } else if (!connection_ || !connection_->congested()) {
    // Under pressure, pages that have left the view are in the way of those that have entered it.
    Send(wanted_.See(frame, stats_.mip_bias > 0 ? 1 : options_.linger_frames, replica_.table()));
  }
}

void Engine::Send(ViewChanges changes) {
  std::vector<uint64_t> dropped;
  for (const PageKey page : changes.dropped) {
    if (!wanted_.Keeps(page)) replica_.DropIfOrphaned(page);
    if (const std::optional<PageKey> wire = textures_.ToWire(page)) dropped.push_back(wire->bits());
    for (const uint32_t binding : textures_.Superseded(page.texture()))
      dropped.push_back(page.In(binding).bits());
  }
  SendDropped(dropped);

  std::erase_if(changes.wanted,
                [this](const auto& wanted) { return !textures_.ToWire(wanted.second); });
  // The best first, and neighbours together: they lie together in the file.
  const auto order = [](const auto& wanted) { return std::pair(-wanted.first, wanted.second); };
  if (!std::ranges::is_sorted(changes.wanted, {}, order))
    std::ranges::sort(changes.wanted, {}, order);
  for (std::span rest = changes.wanted; !rest.empty();) {
    const size_t count = std::min(kPagesInCommand, rest.size());
    v1::ChangeView& command = connection_->AddViewChange(count * (sizeof(uint64_t) + 1));
    command.mutable_wanted()->Reserve(command.wanted_size() + static_cast<int>(count));
    for (const auto& [rank, page] : rest.first(count)) {
      command.add_wanted(textures_.ToWire(page)->bits());
      command.mutable_ranks()->push_back(static_cast<char>(rank));
    }
    rest = rest.subspan(count);
  }
}

void Engine::SendDropped(std::span<const uint64_t> pages) {
  while (!pages.empty()) {
    const std::span<const uint64_t> part = pages.first(std::min(kPagesInCommand, pages.size()));
    connection_->AddViewChange(part.size_bytes(), part)
        .mutable_dropped()
        ->Add(part.begin(), part.end());
    pages = pages.subspan(part.size());
  }
}

void Engine::AddPages(std::span<const PageKey> pages,
                      google::protobuf::RepeatedField<uint64_t>& into) const {
  for (const PageKey page : pages) {
    const std::optional<PageKey> wire = textures_.ToWire(page);
    if (wire && wanted_.LayoutOf(page) != nullptr) into.Add(wire->bits());
  }
}

void Engine::OnBound(uint32_t tile) {
  ViewChanges changes;
  std::vector<PageKey> pinned;
  wanted_.Restate(tile, changes, pinned);
  SendPin(std::move(pinned));
  Send(std::move(changes));
  exact_pages_unsent_ = exact_pages_unsent_ || !exact_pages_.empty();
}

void Engine::Prefetch(std::vector<PageKey> pages) {
  if (!connection_) return;
  pages.resize(std::min(pages.size(), kMaxPagesAtOnce - prefetches_.size()));
  prefetches_.insert(prefetches_.end(), pages.begin(), pages.end());
}

void Engine::SetPinned(std::span<const PageKey> pages, bool pinned) {
  std::vector<PageKey> changed = wanted_.SetPinned(pages, pinned);
  if (pinned) return SendPin(std::move(changed));
  for (const PageKey page : changed) {
    if (!wanted_.Keeps(page)) replica_.DropIfOrphaned(page);
  }
  if (connection_)
    AddPages(changed,
             *connection_->Add(changed.size() * sizeof(uint64_t)).mutable_unpin()->mutable_pages());
}

void Engine::SendPin(std::vector<PageKey> pages) {
  if (pages.empty() || !textures_.ToWire(pages[0])) return;
  for (std::span<const PageKey> rest = pages; !rest.empty();) {
    const std::span<const PageKey> part = rest.first(std::min(rest.size(), kMaxPagesAtOnce));
    AddPages(part, *connection_->Add(part.size_bytes()).mutable_pin()->mutable_pages());
    unanswered_pins_.emplace_back(part.begin(), part.end());
    rest = rest.subspan(part.size());
  }
}

void Engine::Invalidate(Texture texture, std::span<const PageRect> rects) {
  // Unbound, it needs nothing: every page is produced anew for a new binding.
  const TextureSource* source = textures_.SourceOf(texture);
  const std::optional<PageKey> wire = textures_.ToWire(PageKey(texture.index, 0, 0, 0));
  if (source == nullptr || !source->producer || !wire) return;
  for (const PageRect& rect : rects) {
    v1::Invalidate& command = *connection_->Add().mutable_invalidate();
    command.set_texture(wire->texture());
    command.set_mip(rect.mip);
    command.set_x0(rect.x0);
    command.set_y0(rect.y0);
    command.set_x1(rect.x1);
    command.set_y1(rect.y1);
  }
}

void Engine::Sync(Answer answer) { syncs_.push_back({std::move(answer)}); }

void Engine::OnRefusal(const Status& refusal) {
  first_refusal_.Update(refusal);
  options_.on_error(refusal);
}

// An import takes milliseconds. Messages wait behind one, but for what does not depend on their
// order.
Status Engine::OnMessage(const v1::DaemonMessage& message) {
  for (const v1::Notice& notice : message.notices()) {
    if (notice.has_produce()) RETURN_IF_ERROR(Produce(notice.produce()));
    if (notice.has_ping()) connection_->Add().set_pong(true);
  }
  if (!behind_import_.empty() || !replica_.HasAtlasesFor(message.batch())) {
    behind_import_.push_back(message);
    return behind_import_.size() == 1 ? CatchUp() : OkStatus();
  }
  return Apply(message);
}

// Starts the next import first, so that it overlaps what can be applied now.
Status Engine::CatchUp() {
  const auto stuck = std::ranges::find_if(behind_import_, [this](const v1::DaemonMessage& message) {
    return !replica_.HasAtlasesFor(message.batch());
  });
  if (stuck != behind_import_.end()) {
    RETURN_IF_ERROR(
        replica_.StartImport(stuck->batch(), *connection_, [this, session = stats_.sessions] {
          Post([this, session] {
            if (!connection_ || connection_->loss() || session != stats_.sessions) return;
            Status status = replica_.FinishImport();
            if (status.ok()) status = CatchUp();
            if (!status.ok()) connection_->Fail(status);
          });
        }));
  }
  for (auto ready = stuck - behind_import_.begin(); ready > 0; --ready, behind_import_.pop_front())
    RETURN_IF_ERROR(Apply(behind_import_.front()));
  return OkStatus();
}

Status Engine::Apply(const v1::DaemonMessage& message) {
  for (const v1::Notice& notice : message.notices()) OnNotice(notice);
  if (message.has_batch()) {
    std::vector<uint64_t> replaced;
    RETURN_IF_ERROR(
        replica_.Apply(message.batch(), [&](PageKey page) { replaced.push_back(page.bits()); }));
    SendDropped(replaced);
  }
  if (message.has_mip_bias()) stats_.mip_bias = message.mip_bias();
  if (!making_room_) MakeRoomForSuccessor();
  PublishStats();
  for (const v1::ExactAnswer& answer : message.exact_answers()) OnExactAnswer(answer);
  // After the batch, so that what was mapped by the time of the pong is there when Sync() returns.
  for (const v1::Notice& notice : message.notices()) {
    const auto sync = std::ranges::find(syncs_, notice.pong(), &PendingSync::id);
    if (!notice.has_pong() || sync == syncs_.end()) continue;
    const Status refusal = std::exchange(first_refusal_, {});
    sync->answer->set_value(refusal.ok() ? Result<bool>(true) : refusal);
    syncs_.erase(sync);
  }
  return OkStatus();
}

void Engine::OnNotice(const v1::Notice& notice) {
  if (notice.has_opened()) textures_.OnOpened(notice.opened());
  if (notice.has_producer_replaced()) textures_.OnProducerReplaced(notice.producer_replaced());
  if (notice.has_retire_atlas()) replica_.RetireAtlas(notice.retire_atlas());
  if (notice.has_pinned() && !unanswered_pins_.empty()) {
    if (const Status refusal = FromWire(notice.pinned()); !refusal.ok()) {
      wanted_.SetPinned(unanswered_pins_.front(), false);
      OnRefusal(refusal);
    }
    unanswered_pins_.pop_front();
  }
}

Status Engine::Produce(const v1::ProduceOrder& order) {
  if (!staging_) {
    v1::SideMessage request;
    request.set_request_staging(true);
    ASSIGN_OR_RETURN(SideChannel::Packet grant, connection_->Ask(request));
    ASSIGN_OR_RETURN(SharedMemory memory,
                     SharedMemory::Map(std::move(grant.fd), grant.message.staging_bytes()));
    staging_ = std::make_shared<SharedMemory>(std::move(memory));
  }
  ProducerPool::Job job{.order = order, .staging = staging_};
  job.done = [this, session = stats_.sessions](v1::Produced produced) {
    Post([this, session, answer = std::move(produced)]() mutable {
      if (connection_ && session == stats_.sessions)
        *connection_->Add(answer.hashes_size() * sizeof(uint64_t)).mutable_produced() =
            std::move(answer);
    });
  };
  // Every page of a texture that has been closed fails.
  const Texture* texture =
      order.pages().empty() ? nullptr : replica_.TextureOf(PageKey(order.pages(0)).texture());
  if (const TextureSource* source = texture != nullptr ? textures_.SourceOf(*texture) : nullptr) {
    job.texture = *texture;
    job.layout = wanted_.SharedLayout(texture->index);
    job.producer = source->producer;
  }
  producers_.Add(std::move(job));
  return OkStatus();
}

}  // namespace tessera
