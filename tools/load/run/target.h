#ifndef TESSERA_TOOLS_LOAD_RUN_TARGET_H_
#define TESSERA_TOOLS_LOAD_RUN_TARGET_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "tools/inspect/private_daemon.h"
#include "tools/load/run/process_usage.h"
#include "tools/load/run/workload.h"

namespace tessera::load {

struct DaemonSample {
  // The daemon's totals since the run began, across its restarts, by their names in the report.
  std::map<std::string, uint64_t> counters;
  std::map<std::string, uint64_t> results;

  uint64_t budget_bytes = 0;
  uint64_t pool_bytes = 0;
  uint64_t staging_bytes = 0;
  uint64_t atlases = 0;
  uint64_t busy_slots = 0;
  uint64_t clients = 0;
  ProcessUsage usage;
};

// The daemon under load: the running one, or else one for this run alone.
class Target {
 public:
  static Result<std::unique_ptr<Target>> Find(const Workload& workload);
  // Puts a running daemon's budget back.
  ~Target();

  bool is_private() const { return private_ != nullptr; }
  const std::string& dir() const { return dir_; }
  // As the run found it.
  const v1::DaemonStatus& first_status() const { return first_status_; }

  Result<DaemonSample> Sample();
  Status SetBudget(uint64_t bytes);
  // Only if is_private().
  Status KillAndRestart(std::chrono::milliseconds downtime);
  // Fails if a private daemon does not end cleanly.
  Status Finish() { return is_private() ? private_->Stop() : OkStatus(); }

 private:
  Target() = default;
  const InspectorClient& inspector() const { return private_ ? private_->inspector() : running_; }

  std::unique_ptr<PrivateDaemon> private_;
  InspectorClient running_;
  std::string dir_;
  v1::DaemonStatus first_status_;
  v1::DaemonStatus last_status_;
  DaemonSample sample_;
  bool changed_budget_ = false;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_TARGET_H_
