#include "tools/load/run/target.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/ipc/daemon_dir.h"

namespace tessera::load {
namespace {

using Counter = uint64_t (v1::DaemonStatus::*)() const;
constexpr std::array<std::pair<const char*, Counter>, 10> kCounters = {{
    {"hits", &v1::DaemonStatus::hits},
    {"misses", &v1::DaemonStatus::misses},
    {"uploads", &v1::DaemonStatus::uploads},
    {"uploaded_bytes", &v1::DaemonStatus::uploaded_bytes},
    {"copy_regions", &v1::DaemonStatus::copy_regions},
    {"evictions", &v1::DaemonStatus::evictions},
    {"displacements", &v1::DaemonStatus::displacements},
    {"revocations", &v1::DaemonStatus::revocations},
    {"whole_uploads", &v1::DaemonStatus::whole_uploads},
    {"whole_evictions", &v1::DaemonStatus::whole_evictions},
}};

}  // namespace

Result<std::unique_ptr<Target>> Target::Find(const Workload& workload) {
  const RunOptions& options = workload.options();
  std::unique_ptr<Target> target(new Target);
  if (options.budget == 0 && options.pool_share == 0 && options.daemon_options.empty()) {
    Result<InspectorClient> running = InspectorClient::Connect({options.dir});
    if (!IsUnavailable(running.status()) || !options.dir.empty()) {
      ASSIGN_OR_RETURN(target->running_, std::move(running));
      target->dir_ = DaemonDir::Resolve(options.dir);
    }
  } else if (!options.dir.empty()) {
    return InvalidArgumentError(
        "--dir names a running daemon, and --budget, --pool-share and --daemon-option start a "
        "private one");
  }
  if (target->dir_.empty()) {
    std::vector<std::string> arguments = options.daemon_options;
    arguments.push_back(absl::StrCat("--budget=", workload.Budget()));
    ASSIGN_OR_RETURN(target->private_, PrivateDaemon::Start(arguments));
    target->dir_ = target->private_->address().dir;
  }
  ASSIGN_OR_RETURN(target->first_status_, target->inspector().GetStatus());
  target->last_status_ = target->first_status_;
  return target;
}

Target::~Target() {
  if (changed_budget_ && !is_private()) SetBudget(first_status_.budget_bytes()).IgnoreError();
}

Result<DaemonSample> Target::Sample() {
  ASSIGN_OR_RETURN(v1::DaemonStatus status, inspector().GetStatus());
  for (const auto& [name, counter] : kCounters)
    sample_.counters[name] += (status.*counter)() - (last_status_.*counter)();
  for (const auto& [name, count] : status.results())
    sample_.results[name] += count - (*last_status_.mutable_results())[name];
  sample_.budget_bytes = status.budget_bytes();
  sample_.pool_bytes = status.pool_bytes();
  sample_.staging_bytes = status.staging_bytes();
  sample_.atlases = status.atlases_size();
  sample_.busy_slots = 0;
  for (const v1::AtlasStatus& atlas : status.atlases()) sample_.busy_slots += atlas.busy_slots();
  sample_.clients = status.clients_size();
  sample_.usage = ProcessUsage::Of(static_cast<pid_t>(status.pid()));
  last_status_ = std::move(status);
  return sample_;
}

Status Target::SetBudget(uint64_t bytes) {
  changed_budget_ = true;
  v1::Settings settings;
  settings.set_budget_bytes(bytes);
  return inspector().Set(settings).status();
}

Status Target::KillAndRestart(std::chrono::milliseconds downtime) {
  RETURN_IF_ERROR(Sample().status());
  last_status_.Clear();
  return private_->KillAndRestart(downtime);
}

}  // namespace tessera::load
