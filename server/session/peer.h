#ifndef TESSERA_SERVER_SESSION_PEER_H_
#define TESSERA_SERVER_SESSION_PEER_H_

#include <bitset>
#include <cstdint>
#include <memory>
#include <string>

#include "common/ipc/side_channel.h"
#include "server/gpu/atlas_store.h"
#include "server/session/badges.h"
#include "server/sources/producer.h"

namespace tessera {

// A process at the other end of a side socket, and the file descriptors that have crossed it. It
// outlasts the process's session for as long as the process keeps its imports.
class Peer {
 public:
  Peer(UniqueFd socket, AtlasStore& atlases, const SlotPool& pool, const Badges& badges);

  int fd() const { return channel_.fd(); }
  // "label (pid N)".
  std::string Describe() const;

  Status Greet(v1::Greeting greeting, int lease_fd) const;
  // Answers the packets that have come. Unavailable means that the peer has closed its end.
  Status Serve();
  // Tells it why it gets nothing more.
  void End(const Status& cause);
  bool ended() const { return ended_; }

  void ReleaseAtlas(uint32_t id);
  Result<UniqueFd> TakeFile(uint64_t ticket);

  const pid_t pid;
  std::string label;
  std::string token;  // Empty once used.
  uint32_t lease_index = 0;
  uint32_t lease_stamp = 0;
  std::bitset<kMaxAtlases> imports;
  std::unique_ptr<Producer> producer;

 private:
  Status Answer(SideChannel::Packet packet);
  Status GrantAtlas(uint32_t id);
  void UpdateBadge() const;

  SideChannel channel_;

  AtlasStore& atlases_;
  const SlotPool& pool_;
  const Badges& badges_;
  absl::flat_hash_map<uint64_t, UniqueFd> files_;
  bool ended_ = false;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_PEER_H_
