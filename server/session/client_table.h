#ifndef TESSERA_SERVER_SESSION_CLIENT_TABLE_H_
#define TESSERA_SERVER_SESSION_CLIENT_TABLE_H_

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "server/gpu/uploader.h"
#include "server/session/listener.h"
#include "server/session/session.h"

namespace tessera {

// The clients from connection to end. A client's slots come back only when nothing of it can sample
// them: when it has closed its side socket, or when its lease word has been written on the GPU.
class ClientTable {
 public:
  struct Client {
    std::unique_ptr<Peer> peer;
    std::unique_ptr<Session> session;          // From its hello until the session ends.
    std::optional<ClientId> id;                // From its hello until its slots are back.
    std::optional<uint64_t> lease_written_at;  // On the uploader's timeline, once revoked.
    std::optional<Clock::time_point> slots_return_at;
  };

  ClientTable(const SessionServices& services, EventLoop& loop, const Access& access,
              const Device& device, AtlasStore& atlases, Uploader& uploader);
  ~ClientTable();

  void OnSideConnection(UniqueFd socket);
  void OnStream(SessionStream& stream);

  // Before the core schedules. An error means that the device is lost.
  Status Prepare();
  // After it: sends what is due. Returns when to be called again at the latest.
  std::optional<Clock::time_point> Flush();

  const std::list<Client>& clients() const { return clients_; }
  std::vector<Holder> EarlierHolders() const { return badges_.EarlierHolders(); }
  uint64_t revocations() const { return revocations_; }

  // Called while the client still has its session and id.
  std::function<void(const Client&)> on_session_ending = [](const Client& /*client*/) {};

 private:
  Status Admit(Peer& peer);
  void OnHello(SessionStream& stream, const v1::ClientMessage& message);
  void OnMessage(Client& client, const v1::ClientMessage& message, int first_command);
  void OnSideReadable(Client& client);
  void End(Client& client, const Status& cause);
  void Remove(Client& client);
  void CheckLeases(Clock::time_point now, Clock::time_point& next);
  void MarkStuckAtlases();
  bool DestroyReleasedAtlases();

  const SessionServices& services_;
  EventLoop& loop_;
  const Access& access_;
  const Device& device_;
  AtlasStore& atlases_;
  Uploader& uploader_;
  mutable Badges badges_;  // Looking at them removes those that nobody keeps.
  v1::Greeting greeting_;
  std::list<Client> clients_;
  std::vector<AtlasId> retired_;
  std::bitset<kMaxAtlases> stuck_;
  uint32_t last_stamp_ = 0;
  uint32_t streams_without_hello_ = 0;
  uint64_t revocations_ = 0;
  bool changed_core_ = false;  // Since it last scheduled.
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_CLIENT_TABLE_H_
