#ifndef TESSERA_SERVER_SESSION_SIDE_CONNECTION_H_
#define TESSERA_SERVER_SESSION_SIDE_CONNECTION_H_

#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "common/ipc/side_channel.h"
#include "server/gpu/atlas_store.h"
#include "server/session/holder_files.h"
#include "server/sources/passed_file.h"
#include "server/sources/producer.h"

namespace tessera {

// What a client is told in its greeting, for its shaders to check.
struct Lease {
  uint32_t index = 0;
  uint32_t stamp = 0;  // No other client of this daemon has had it.
};

// A client's side socket, and the file descriptors that have crossed it. It outlasts the client's
// session for as long as the client keeps its imports.
class SideConnection {
 public:
  struct Services {
    AtlasStore& atlases;
    const SlotPool& pool;
    const HolderFiles& holder_files;
    const FileLanes& lanes;
    std::function<void()> on_file_examined;  // Called on another thread, perhaps much later.
  };

  SideConnection(UniqueFd socket, const Services& services, Lease lease);
  ~SideConnection();

  int fd() const { return channel_->fd(); }
  pid_t pid() const { return pid_; }
  Lease lease() const { return lease_; }
  const std::string& label() const { return label_; }
  // "label (pid N)".
  std::string Describe() const;

  Status Greet(v1::Greeting greeting, UniqueFd lease_fd);
  void OnHello(std::string label);
  // Answers the packets that have come. Unavailable means that the client has closed its end.
  Status Serve();
  // An answer that could not be sent has to be, by Serve(), in a moment.
  bool has_unsent_answer() const { return unsent_.has_value(); }
  // Tells it why it gets nothing more.
  void End(const Status& cause);

  const std::bitset<kMaxAtlases>& imports() const { return imports_; }
  void ReleaseAtlas(uint32_t id);

  HolderId holder() const { return HolderId{lease_.stamp}; }
  // For its badge.
  void SetWholeBytes(uint64_t bytes);
  // Answers the requests that concern whole textures. Set during the session.
  std::function<Result<SideChannel::Packet>(const v1::SideMessage&)> grant_for_whole;

  // Null until the client has created a texture.
  Producer* producer() const { return producer_.get(); }
  void SetProducer(std::unique_ptr<Producer> producer) { producer_ = std::move(producer); }

  // Whether TakeFile() may be called.
  Result<bool> IsExamined(uint64_t ticket);
  std::shared_ptr<PassedFile> TakeFile(uint64_t ticket) {
    return std::move(files_.extract(ticket).mapped());
  }

 private:
  // Above every device's number.
  uint64_t lane() const { return ~uint64_t{lease_.stamp}; }
  Status Answer(const v1::SideMessage& message, std::shared_ptr<PassedFile> file);
  Status Send(v1::SideMessage message, Result<UniqueFd> fd);
  Status SendUnsent();
  Status GrantAtlas(uint32_t id);
  void UpdateHolderFile() const;

  const Services& services_;
  const pid_t pid_;
  const Lease lease_;
  const std::shared_ptr<SideChannel> channel_;
  std::string label_;
  bool in_session_ = false;
  bool ended_ = false;
  std::optional<SideChannel::Packet> unsent_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<PassedFile>> files_;
  std::bitset<kMaxAtlases> imports_;
  uint64_t whole_bytes_ = 0;
  std::unique_ptr<Producer> producer_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_SIDE_CONNECTION_H_
