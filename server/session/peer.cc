#include "server/session/peer.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/ipc/wire.h"
#include "server/session/listener.h"

namespace tessera {
namespace {

constexpr size_t kMaxUnopenedFiles = 1024;
// So that a peer which never stops sending does not keep the loop.
constexpr int kMaxPacketsAtOnce = kMaxUnopenedFiles + 8;

}  // namespace

Peer::Peer(UniqueFd socket, AtlasStore& atlases, const SlotPool& pool, const Badges& badges)
    : pid(Access::PeerOf(socket.get()).pid),
      channel_(std::move(socket)),
      atlases_(atlases),
      pool_(pool),
      badges_(badges) {}

std::string Peer::Describe() const {
  return absl::StrCat(label.empty() ? "a client" : label, " (pid ", pid, ")");
}

Status Peer::Greet(v1::Greeting greeting, int lease_fd) const {
  greeting.set_token(token);
  greeting.set_lease_index(lease_index);
  greeting.set_lease_stamp(lease_stamp);
  v1::SideMessage message;
  *message.mutable_greeting() = std::move(greeting);
  return channel_.Send(message, lease_fd);
}

Status Peer::Serve() {
  for (int served = 0; served < kMaxPacketsAtOnce; ++served) {
    ASSIGN_OR_RETURN(std::optional<SideChannel::Packet> packet, channel_.Receive());
    if (!packet) break;
    if (!ended_) RETURN_IF_ERROR(Answer(*std::move(packet)));
  }
  return OkStatus();
}

Status Peer::Answer(SideChannel::Packet packet) {
  switch (packet.message.kind_case()) {
    case v1::SideMessage::kFile:
      if (files_.size() >= kMaxUnopenedFiles) {
        return ResourceExhaustedError(
            absl::StrCat("more than ", kMaxUnopenedFiles, " files were passed and not opened"));
      }
      files_[packet.message.file()] = std::move(packet.fd);
      return OkStatus();
    case v1::SideMessage::kRequestAtlas:
      return GrantAtlas(packet.message.request_atlas());
    case v1::SideMessage::kRequestStaging: {
      if (!producer)
        return FailedPreconditionError("staging was requested by a client that produces nothing");
      v1::SideMessage grant;
      grant.set_staging_bytes(producer->staging().size());
      return channel_.Send(grant, producer->staging().fd());
    }
    case v1::SideMessage::kRequestBadge: {
      ASSIGN_OR_RETURN(const UniqueFd badge, badges_.Issue(lease_stamp));
      v1::SideMessage grant;
      grant.set_badge(true);
      return channel_.Send(grant, badge.get());
    }
    default:
      return InvalidArgumentError("a packet on the side socket is not one that a client may send");
  }
}

Status Peer::GrantAtlas(uint32_t id) {
  const SlotPool::AtlasState state =
      id < kMaxAtlases ? pool_.atlas(AtlasId{id}).state : SlotPool::AtlasState::kAbsent;
  if (!token.empty() ||
      (state != SlotPool::AtlasState::kLive && state != SlotPool::AtlasState::kDraining)) {
    return NotFoundError(absl::StrCat("atlas ", id, " is not one that this client was told of"));
  }
  const AtlasStore::Atlas& atlas = atlases_[AtlasId{id}];
  const ExportedMemory& memory = atlas.memory;
  v1::SideMessage message;
  v1::Atlas& grant = *message.mutable_atlas();
  grant.set_format(static_cast<uint32_t>(atlas.plan.shape.format));
  grant.set_edge(atlas.plan.shape.edge);
  grant.set_columns(atlas.plan.columns);
  grant.set_rows(atlas.plan.rows);
  grant.mutable_memory()->set_bytes(memory.bytes);
  grant.mutable_memory()->set_type_index(memory.type_index);
  imports.set(id);
  UpdateBadge();
  return channel_.Send(message, memory.fd.get());
}

void Peer::ReleaseAtlas(uint32_t id) {
  imports.reset(id);
  UpdateBadge();
}

void Peer::UpdateBadge() const {
  Holder holder{Describe()};
  for (uint32_t id = 0; id < kMaxAtlases; ++id) {
    if (imports[id]) holder.bytes += pool_.atlas(AtlasId{id}).bytes;
  }
  badges_.Describe(lease_stamp, holder);
}

void Peer::End(const Status& cause) {
  if (std::exchange(ended_, true)) return;
  token.clear();
  files_.clear();
  v1::SideMessage message;
  *message.mutable_ended() = ToWire(cause);
  // A client that follows the protocol has at most one answer unread, so there is room.
  channel_.Send(message).IgnoreError();
}

Result<UniqueFd> Peer::TakeFile(uint64_t ticket) {
  // It was sent before the command that names it, but the two sockets are read in any order.
  if (!files_.contains(ticket)) RETURN_IF_ERROR(Serve());
  auto file = files_.extract(ticket);
  if (!file) return NotFoundError(absl::StrCat("no file was passed with ticket ", ticket));
  return std::move(file.mapped());
}

}  // namespace tessera
