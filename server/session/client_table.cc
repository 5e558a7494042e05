#include "server/session/client_table.h"

#include <sys/random.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/ipc/wire.h"
#include "server/log.h"

namespace tessera {
namespace {

constexpr size_t kTokenBytes = 16;
constexpr int kMaxCommandsInMessage = 16384;
// A draw that read the lease word just before it was written is over by then.
constexpr std::chrono::milliseconds kRevocationGrace(100);

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0)
    throw std::system_error(errno, std::generic_category(), "getentropy");
  return bytes;
}

}  // namespace

ClientTable::ClientTable(const SessionServices& services, EventLoop& loop, const Access& access,
                         const Device& device, AtlasStore& atlases, Uploader& uploader)
    : services_(services),
      loop_(loop),
      access_(access),
      device_(device),
      atlases_(atlases),
      uploader_(uploader),
      badges_(services.config.dir) {
  for (const Holder& holder : EarlierHolders())
    LogDebug(holder.name + " holds atlases of an earlier daemon");
  greeting_.set_protocol_version(kProtocolVersion);
  greeting_.set_epoch(std::hash<std::string>()(RandomBytes(sizeof(uint64_t))));
  greeting_.set_device_uuid(device.physical().device_uuid);
  greeting_.set_driver_uuid(device.physical().driver_uuid);
  greeting_.set_device_name(device.physical().name());
  greeting_.mutable_lease_memory()->set_bytes(uploader.leases().bytes);
  greeting_.mutable_lease_memory()->set_type_index(uploader.leases().type_index);
}

// No client is revoked: nothing will be rewritten, so all may go on drawing what they have.
ClientTable::~ClientTable() {
  for (const Client& client : clients_) loop_.Unwatch(client.peer->fd());
}

void ClientTable::OnSideConnection(UniqueFd socket) {
  auto peer = std::make_unique<Peer>(std::move(socket), atlases_, services_.core.pool(), badges_);
  if (const Status status = Admit(*peer); !status.ok()) {
    if (!IsUnavailable(status))
      LogWarning(absl::StrCat("refused ", peer->Describe(), ": ", status.message()));
    return peer->End(status);
  }
  Client& client = clients_.emplace_back(std::move(peer));
  loop_.Watch(client.peer->fd(), [this, &client] { OnSideReadable(client); });
}

Status ClientTable::Admit(Peer& peer) {
  RETURN_IF_ERROR(access_.Check(peer.fd()));
  std::bitset<kLeaseWords> taken;
  for (const Client& client : clients_) taken.set(client.peer->lease_index);
  const size_t live =
      std::ranges::count_if(clients_, [](const Client& client) { return !client.peer->ended(); });
  if (live >= services_.config.max_clients || taken.all()) {
    return ResourceExhaustedError(
        absl::StrCat("the daemon serves at most ", services_.config.max_clients, " clients"));
  }
  while (taken[peer.lease_index]) ++peer.lease_index;
  peer.lease_stamp = ++last_stamp_;
  peer.token = RandomBytes(kTokenBytes);
  ASSIGN_OR_RETURN(const ExportedMemory leases, uploader_.leases().Export(device_.api()));
  return peer.Greet(greeting_, leases.fd.get());
}

void ClientTable::OnStream(SessionStream& stream) {
  if (streams_without_hello_ >= kLeaseWords)
    return stream.Finish(ResourceExhaustedError("too many streams have not said hello"));
  ++streams_without_hello_;
  stream.on_message = [this, &stream](const v1::ClientMessage& message) {
    OnHello(stream, message);
  };
  stream.on_closed = [this, &stream] {
    --streams_without_hello_;
    stream.Finish(OkStatus());
  };
}

void ClientTable::OnHello(SessionStream& stream, const v1::ClientMessage& message) {
  --streams_without_hello_;
  if (message.commands().empty() || !message.commands(0).has_hello())
    return stream.Finish(FailedPreconditionError("a session must begin with hello"));
  const v1::Hello& hello = message.commands(0).hello();
  const auto found = std::ranges::find(
      clients_, hello.token(),
      [](const Client& client) -> const std::string& { return client.peer->token; });
  if (hello.token().empty() || found == clients_.end())
    return stream.Finish(UnauthenticatedError("the token is unknown, or has been used"));
  if (hello.label().size() > kMaxNameBytes)
    return stream.Finish(
        InvalidArgumentError(absl::StrCat("a label has at most ", kMaxNameBytes, " bytes")));

  Client& client = *found;
  client.peer->token.clear();
  client.peer->label = hello.label();
  client.id = services_.core.AddClient();
  const ClientConfig& config = services_.config.For(hello.label());
  services_.core.Configure(*client.id, config.weight, config.caps);
  client.session = std::make_unique<Session>(services_, stream, *client.peer, *client.id);
  stream.on_message = [this, &client](const v1::ClientMessage& next) {
    OnMessage(client, next, 0);
  };
  stream.on_closed = [this, &client] {
    End(client,
        CancelledError(
            "the client's stream was closed, or a message on it was too large or malformed"));
  };
  LogDebug(client.peer->Describe() + " connected");
  OnMessage(client, message, 1);
}

void ClientTable::OnMessage(Client& client, const v1::ClientMessage& message, int first_command) {
  Status status;
  if (message.commands_size() > kMaxCommandsInMessage)
    status = ResourceExhaustedError(
        absl::StrCat("a message has at most ", kMaxCommandsInMessage, " commands"));
  for (int i = first_command; i < message.commands_size() && status.ok(); ++i)
    status = client.session->Handle(message.commands(i));
  if (!status.ok()) End(client, status);
}

void ClientTable::OnSideReadable(Client& client) {
  const Status status = client.peer->Serve();
  if (status.ok()) return;
  End(client, status);
  if (IsUnavailable(status)) Remove(client);
}

void ClientTable::End(Client& client, const Status& cause) {
  if (client.peer->ended()) return;
  const bool just_left = IsCancelled(cause) || IsUnavailable(cause);
  (just_left ? LogDebug : LogWarning)(
      absl::StrCat("ended the session of ", client.peer->Describe(), ": ", cause.message()));
  client.peer->End(cause);
  if (client.session) {
    client.session->stream().Finish(cause);
    on_session_ending(client);
  }
  client.session.reset();
  client.peer->producer.reset();
  MarkStuckAtlases();
  changed_core_ = true;
}

void ClientTable::Remove(Client& client) {
  if (client.id) services_.core.RemoveClient(*client.id);
  loop_.Unwatch(client.peer->fd());
  badges_.Withdraw(client.peer->lease_stamp);
  clients_.remove_if([&client](const Client& any) { return &any == &client; });
  MarkStuckAtlases();
}

void ClientTable::MarkStuckAtlases() {
  std::bitset<kMaxAtlases> stuck;
  for (const Client& client : clients_) {
    if (client.peer->ended()) stuck |= client.peer->imports;
  }
  const std::bitset<kMaxAtlases> changed = std::exchange(stuck_, stuck) ^ stuck;
  for (uint32_t id = 0; id < kMaxAtlases; ++id) {
    if (changed[id]) services_.core.SetAtlasStuck(AtlasId{id}, stuck[id]);
  }
}

Status ClientTable::Prepare() {
  for (Client& client : clients_) {
    if (client.session) client.session->CatchUp();
    if (client.session || !client.id) continue;
    if (!client.lease_written_at) {
      uploader_.WriteLease(client.peer->lease_index, client.peer->lease_stamp);
      client.lease_written_at = uploader_.Submit();
    }
    ASSIGN_OR_RETURN(const uint64_t passed, uploader_.Passed());
    if (!client.slots_return_at && passed >= *client.lease_written_at)
      client.slots_return_at = Clock::now() + kRevocationGrace;
    if (client.slots_return_at && Clock::now() >= *client.slots_return_at) {
      services_.core.RemoveClient(*std::exchange(client.id, std::nullopt));
      client.slots_return_at.reset();
    }
  }
  changed_core_ = false;
  return OkStatus();
}

std::optional<Clock::time_point> ClientTable::Flush() {
  const Clock::time_point now = Clock::now();
  Clock::time_point next = Clock::time_point::max();
  for (const AtlasId atlas : atlases_.TakeRetired()) {
    retired_.push_back(atlas);
    for (const Client& client : clients_) {
      if (client.session && client.peer->imports[Raw(atlas)]) client.session->RetireAtlas(atlas);
    }
  }
  CheckLeases(now, next);
  for (const Client& client : clients_) {
    if (client.session) client.session->Flush();
    next = std::min(next, client.slots_return_at.value_or(next));
  }
  if (DestroyReleasedAtlases() || changed_core_) return now;
  return next == Clock::time_point::max() ? std::nullopt : std::optional(next);
}

void ClientTable::CheckLeases(Clock::time_point now, Clock::time_point& next) {
  const Core& core = services_.core;
  if (!core.under_pressure()) return;
  for (Client& client : clients_) {
    if (!client.session) continue;
    const View& view = core.views().view(*client.id);
    const bool holds_something =
        view.want_count > 0 || !view.retiring.empty() || client.session->owes_atlas();
    if (!holds_something || !core.under_pressure(client.id)) continue;
    if (const Status status = client.session->CheckLease(now, services_.config.lease, next);
        !status.ok()) {
      ++revocations_;
      End(client, status);
    }
  }
}

bool ClientTable::DestroyReleasedAtlases() {
  return std::erase_if(retired_, [this](AtlasId atlas) {
           if (std::ranges::any_of(clients_, [atlas](const Client& client) {
                 return client.peer->imports[Raw(atlas)];
               }))
             return false;
           atlases_.Destroy(atlas);
           services_.core.AtlasDestroyed(atlas);
           return true;
         }) > 0;
}

}  // namespace tessera
