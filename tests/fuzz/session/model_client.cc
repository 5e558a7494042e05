#include "tests/fuzz/session/model_client.h"

#include "common/ipc/wire.h"
#include "tests/support/must.h"

namespace tessera::fuzz {

ModelClient::ModelClient(SteppedDaemon& daemon)
    : daemon_(daemon), socket_(daemon.Connect()), side_(test::Must(Duplicate(socket_.get()))) {
  const std::optional<SideChannel::Packet> first = test::Must(side_.Receive());
  Require(first && (first->message.has_greeting() || first->message.has_ended()),
          "a connection is greeted or refused");
  state_.token = first->message.greeting().token();
  daemon_.Accept(*this);
}

void ModelClient::Send(const v1::ClientMessage& message) {
  if (ended_ || !std::exchange(may_send_, false)) return;
  state_.token.clear();
  for (const v1::Command& command : message.commands()) Note(command);
  std::function{on_message}(message);
  daemon_.AwaitFiles();
}

void ModelClient::Note(const v1::Command& command) {
  if (command.has_open_file()) {
    const Result<PageFileHeader> header =
        PageFileHeader::Parse(BytesOf(command.open_file().header()));
    for (uint32_t tile = 0; header.ok() && tile < header->tiles().size(); ++tile)
      state_.textures[command.open_file().first_texture() + tile] = header->tiles()[tile].layout;
  } else if (command.has_create_texture()) {
    const Result<TextureLayout> layout = FromWire(command.create_texture().layout());
    if (layout.ok()) state_.textures[command.create_texture().texture()] = *layout;
    state_.created.insert(command.create_texture().texture());
  } else if (command.has_open_named()) {
    state_.textures[command.open_named().texture()].reset();
  } else if (command.has_close_texture()) {
    state_.textures.erase(command.close_texture());
    state_.created.erase(command.close_texture());
  } else if (command.has_acknowledge_batch()) {
    RetireFrames(command.acknowledge_batch());
  } else if (command.has_produced()) {
    state_.orders.erase(command.produced().order());
  } else if (command.has_release_atlas()) {
    state_.retired_atlases.erase(command.release_atlas());
  } else if (command.has_open_whole()) {
    state_.wholes[command.open_whole().whole()] = 0;
  } else if (command.has_close_whole()) {
    state_.wholes.erase(command.close_whole());
  } else if (command.has_ping()) {
    pings_.push_back(command.ping());
  }
}

void ModelClient::SendAside(const v1::SideMessage& message, int fd) {
  if (const Result<bool> sent = side_.Send(message, fd); !sent.ok() || !*sent) return;
  // The daemon takes a file when a command names it.
  if (!message.has_file()) daemon_.AwaitRead(side_.fd());
  for (auto packet = side_.Receive(); packet.ok() && *packet;) packet = side_.Receive();
}

void ModelClient::ImportAtlases() {
  std::set<AtlasId> atlases;
  for (const auto& [page, slots] : table_) {
    for (const SlotId slot : slots) atlases.insert(AtlasOf(slot));
  }
  for (const AtlasId atlas : atlases) {
    v1::SideMessage request;
    request.set_request_atlas(Raw(atlas));
    SendAside(request);
    Require(!ended_, "an atlas that a page table names can be imported");
  }
}

void ModelClient::CloseStream() {
  if (!ended_) std::function{on_closed}();
  Require(ended_, "a stream that closes is finished");
}

void ModelClient::HangUp() {
  daemon_.HangUp(std::move(socket_));
  CloseStream();
}

void ModelClient::Write(const v1::DaemonMessage& message) {
  Require(!ended_ && reading_, "the daemon writes only to a stream that can take it");
  for (const v1::Notice& notice : message.notices()) Note(notice);
  if (message.has_batch()) Apply(message.batch());
}

void ModelClient::Note(const v1::Notice& notice) {
  if (notice.has_opened() && notice.opened().has_layout()) {
    // It may answer an opening that has been closed since, and whose number is in use again.
    const auto found = state_.textures.find(notice.opened().texture());
    const TextureLayout layout = test::Must(FromWire(notice.opened().layout()));
    if (found != state_.textures.end() && !found->second) found->second = layout;
  } else if (notice.has_produce()) {
    Require(state_.orders.emplace(notice.produce().order(), notice.produce()).second,
            "an order's number is new");
  } else if (notice.has_retire_atlas()) {
    state_.retired_atlases.insert(notice.retire_atlas());
  } else if (notice.whole().has_part() && state_.wholes.contains(notice.whole().whole())) {
    state_.wholes[notice.whole().whole()] = notice.whole().part().staging();
  } else if (notice.has_pong()) {
    Require(!pings_.empty() && pings_.front() == notice.pong(), "pings are answered in order");
    pings_.pop_front();
  }
}

void ModelClient::Apply(const v1::DeltaBatch& batch) {
  Require(batch.number() == ++state_.last_batch, "batches are numbered in a row");
  Require(batch.requests_size() == batch.mapped_size() &&
              std::ssize(batch.layer_counts()) == batch.mapped_size() &&
              batch.generations_size() == batch.slots_size() &&
              batch.hashes_size() == 2 * batch.slots_size(),
          "a batch's fields have matching lengths");
  const size_t seen_before = seen_by_old_frames_.size();
  for (const uint64_t page : batch.unmapped())
    Require(Unmap(PageKey(page), batch.number()), "only what is mapped is unmapped");
  int next_slot = 0;
  for (int i = 0; i < batch.mapped_size(); ++i) {
    const PageKey page(batch.mapped(i));
    Require(state_.textures.contains(page.texture()), "only open textures get pages");
    Unmap(page, batch.number());
    for (int layer = 0; layer < batch.layer_counts()[i]; ++layer) {
      Require(next_slot < batch.slots_size(), "every layer has a slot");
      const SlotId slot{batch.slots(next_slot++)};
      daemon_.pool_model().See(slot, page, layer, RequestNumber{batch.requests(i)});
      table_[page].push_back(slot);
    }
    has_had_a_page_ = true;
  }
  Require(seen_by_old_frames_.size() == seen_before || batch.needs_acknowledgement(),
          "a batch that ends a mapping asks to be acknowledged");
}

bool ModelClient::Unmap(PageKey page, uint64_t batch) {
  const auto entry = table_.extract(page);
  if (!entry) return false;
  for (const SlotId slot : entry.mapped()) seen_by_old_frames_.emplace_back(batch, slot);
  return true;
}

void ModelClient::RetireFrames(uint64_t batch) {
  for (; !seen_by_old_frames_.empty() && seen_by_old_frames_.front().first <= batch;
       seen_by_old_frames_.pop_front())
    daemon_.pool_model().Unsee(seen_by_old_frames_.front().second);
}

// From here on its lease word, or its leaving, keeps its frames from the pool.
void ModelClient::Finish(const Status& /*status*/) {
  Require(!std::exchange(ended_, true), "a stream is finished once");
  while (!table_.empty()) Unmap(table_.begin()->first, 0);
  RetireFrames(UINT64_MAX);
}

}  // namespace tessera::fuzz
