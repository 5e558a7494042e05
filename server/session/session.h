#ifndef TESSERA_SERVER_SESSION_SESSION_H_
#define TESSERA_SERVER_SESSION_SESSION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "server/session/session_stream.h"
#include "server/session/session_textures.h"

namespace tessera {

// One client's commands into the core, and its deltas out. A batch is built only when the stream
// can take it, from the state at that moment, so nothing piles up for a client that does not read.
class Session {
 public:
  Session(const SessionServices& services, SessionStream& stream, Peer& peer, ClientId client)
      : services_(services),
        stream_(stream),
        peer_(peer),
        client_(client),
        textures_(services, peer, client, outgoing_) {}
  Session(const Session&) = delete;
  ~Session() { services_.core.Disconnect(client_); }

  SessionStream& stream() { return stream_; }
  size_t texture_count() const { return textures_.size(); }

  // An error ends the session.
  Status Handle(const v1::Command& command);
  // Takes in what other sessions have done. Due before the core schedules.
  void CatchUp() { textures_.OpenAwaitedNames(); }
  void Flush();

  void RetireAtlas(AtlasId atlas);
  bool owes_atlas() const { return !owed_atlases_.empty(); }

  // For when others need its slots. Pings the client as needed, and fails if it has been silent for
  // `lease`, or answers but has held on to something far longer. Lowers `next` to when to ask
  // again.
  Status CheckLease(Clock::time_point now, Clock::duration lease, Clock::time_point& next);

 private:
  Status ChangeView(const v1::ChangeView& command);
  Status Pin(const v1::Pages& command);
  Status RequestExact(const v1::ExactSet& command);
  Status Acknowledge(uint64_t batch);
  Status ReleaseAtlas(uint32_t atlas);
  // Leaves out the pages of refused textures, and notes the first such refusal.
  std::vector<PageKey> OpenPages(std::span<const uint64_t> pages, Status& refusal) const;
  void AddBatch();

  const SessionServices& services_;
  SessionStream& stream_;
  Peer& peer_;
  const ClientId client_;
  v1::DaemonMessage outgoing_;
  SessionTextures textures_;
  DeltaBatch batch_;
  uint32_t bias_sent_ = 0;

  std::optional<Clock::time_point> pinged_;  // And not answered.
  Clock::time_point answered_;
  // The oldest batch that is to be acknowledged, give or take those sent while one was owed.
  std::optional<std::pair<uint64_t, Clock::time_point>> owed_batch_;
  uint64_t last_batch_to_acknowledge_ = 0;
  std::map<uint32_t, Clock::time_point> owed_atlases_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_SESSION_H_
