#ifndef TESSERA_TOOLS_LOAD_RUN_FLEET_H_
#define TESSERA_TOOLS_LOAD_RUN_FLEET_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/subprocess.h"
#include "tools/load/run/board.h"
#include "tools/load/run/workload.h"

namespace tessera::load {

// A run's client processes. Each is this program again, with the same arguments, its number in the
// environment and the board as its standard input.
class Fleet {
 public:
  // Whether this process is one of them, and if so, what it does instead of starting a run.
  static bool IsMember();
  static Status RunMember(Workload workload);

  Fleet(const Board& board, std::string daemon_dir, std::string folder);

  size_t size() const { return processes_.size(); }
  bool running(uint32_t client) const { return processes_[client].has_value(); }
  Status Start(uint32_t client);
  void Kill(uint32_t client) { processes_[client].reset(); }
  void Signal(uint32_t client, int signal) const { processes_[client]->Signal(signal); }

  // Fails, with its cause, if a client has ended although chaos did not tell it to.
  Status Check();
  // Once the run is over.
  Status AwaitExits();

 private:
  Status FailureOf(uint32_t client, int exit_code) const;

  const Board& board_;
  const std::string daemon_dir_;
  const std::string folder_;
  std::vector<std::string> arguments_;
  std::vector<std::optional<Subprocess>> processes_;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_FLEET_H_
