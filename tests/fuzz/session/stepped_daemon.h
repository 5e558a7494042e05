#ifndef TESSERA_TESTS_FUZZ_SESSION_STEPPED_DAEMON_H_
#define TESSERA_TESTS_FUZZ_SESSION_STEPPED_DAEMON_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "server/session/client_table.h"
#include "tests/fuzz/session/pool_model.h"

namespace tessera::fuzz {

// The daemon's own client table, sessions, catalog, sources, core and atlases, moved on one step at
// a time so that an input repeats. It stands in for the fill pipeline, and copies only in a
// PoolModel. There is one at a time.
class SteppedDaemon {
 public:
  // `recorder` may be null.
  SteppedDaemon(Config config, TraceRecorder* recorder);
  ~SteppedDaemon();

  PoolModel& pool_model() { return pool_model_; }

  // Returns the client's end of a new side socket.
  UniqueFd Connect();
  void Accept(SessionStream& stream) { clients_->OnStream(stream); }
  // Returns when the daemon has read all that was sent on the socket.
  void AwaitRead(int socket);
  // Returns when no command waits for its file to be examined, which another thread does.
  void AwaitFiles();
  // Closes it, and returns when the daemon has noticed.
  void HangUp(UniqueFd socket);

  // One round of the daemon's loop: starts fills and sends what is due.
  void Turn();
  void Advance(Time time) { core_.SetTime(now_ += time); }
  void SetBudget(uint64_t budget);
  // Each returns whether there was anything to do.
  bool StageJob(size_t which);
  bool EndUpload();

  // Once every client has hung up, nothing may be left.
  void CheckThatAllIsGivenBack();

 private:
  struct Machine;
  struct Upload {
    Fill fill;
    std::vector<std::pair<SlotId, ContentHash>> copies;
  };

  static Machine& TheMachine();
  void Prepare();
  void StartJobs(std::span<const Fill> fills);

  Machine& machine_ = TheMachine();
  const Config config_;
  const Access access_{std::nullopt};
  Time now_{};
  uint64_t highest_budget_;
  PoolModel pool_model_;
  std::deque<std::unique_ptr<FillJob>> staged_;
  std::deque<Upload> uploads_;
  Core core_;
  Catalog catalog_;
  WholeStore blocks_;
  WholeUploads whole_uploads_;
  const SessionServices services_;
  std::unique_ptr<ClientTable> clients_;
};

}  // namespace tessera::fuzz

#endif  // TESSERA_TESTS_FUZZ_SESSION_STEPPED_DAEMON_H_
