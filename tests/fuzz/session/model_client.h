#ifndef TESSERA_TESTS_FUZZ_SESSION_MODEL_CLIENT_H_
#define TESSERA_TESTS_FUZZ_SESSION_MODEL_CLIENT_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/fuzz/session/stepped_daemon.h"

namespace tessera::fuzz {

// One client, from its connection until it hangs up, in place of a gRPC stream. It sends whatever
// it is given, keeps the page table that the daemon's answers make, and throws if they break the
// protocol.
class ModelClient final : public SessionStream {
 public:
  // What a sensible next command can refer to.
  struct State {
    std::string token;                                          // Empty once it has sent a message.
    std::map<uint32_t, std::optional<TextureLayout>> textures;  // Without a layout until known.
    std::set<uint32_t> created;
    std::map<uint64_t, v1::ProduceOrder> orders;
    std::set<uint32_t> retired_atlases;
    std::map<uint64_t, uint64_t> wholes;  // With the staging number of their last part.
    uint64_t last_batch = 0;
  };

  explicit ModelClient(SteppedDaemon& daemon);

  const State& state() const { return state_; }
  bool ended() const { return ended_; }
  bool may_send() const { return may_send_; }
  bool has_had_a_page() const { return has_had_a_page_; }

  // Does nothing unless the daemon is reading.
  void Send(const v1::ClientMessage& message);
  void SendAside(const v1::SideMessage& message, int fd = -1);
  void ImportAtlases();
  // While it does not read, the daemon cannot write.
  void ToggleReading() { reading_ = !reading_; }
  void CloseStream();
  // Due before it goes.
  void HangUp();

  bool can_write() const override { return reading_; }
  void Write(const v1::DaemonMessage& message) override;
  void ReadNext() override { may_send_ = true; }
  void Finish(const Status& status) override;

 private:
  void Note(const v1::Command& command);
  void Note(const v1::Notice& notice);
  void Apply(const v1::DeltaBatch& batch);
  bool Unmap(PageKey page, uint64_t batch);
  void RetireFrames(uint64_t batch);

  SteppedDaemon& daemon_;
  UniqueFd socket_;
  SideChannel side_;
  State state_;
  std::map<PageKey, std::vector<SlotId>> table_;
  std::deque<std::pair<uint64_t, SlotId>> seen_by_old_frames_;  // With the batch that ended it.
  std::deque<uint64_t> pings_;
  bool reading_ = true;
  bool may_send_ = true;
  bool ended_ = false;
  bool has_had_a_page_ = false;
};

}  // namespace tessera::fuzz

#endif  // TESSERA_TESTS_FUZZ_SESSION_MODEL_CLIENT_H_
