#include "tools/inspect/private_daemon.h"

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace tessera {
namespace {

constexpr std::chrono::milliseconds kRetryInterval(5);
constexpr std::chrono::seconds kPatience(60);

}  // namespace

Result<InspectorClient> AwaitDaemon(Subprocess& process, const std::string& dir) {
  for (const auto end = std::chrono::steady_clock::now() + kPatience;
       std::chrono::steady_clock::now() < end;) {
    Result<InspectorClient> inspector = InspectorClient::Connect({dir});
    if (inspector.ok() && inspector->GetStatus().ok()) return inspector;
    if (const std::optional<int> exit_code = process.WaitFor(kRetryInterval))
      return UnavailableError(absl::StrCat("tesserad did not start (exit code ", *exit_code, ")"));
  }
  return DeadlineExceededError("tesserad does not answer");
}

Result<std::unique_ptr<PrivateDaemon>> PrivateDaemon::Start(
    const std::vector<std::string>& options) {
  std::string dir = std::filesystem::temp_directory_path() / "tessera-XXXXXX";
  if (mkdtemp(dir.data()) == nullptr) return ErrnoError("cannot create " + dir);
  std::unique_ptr<PrivateDaemon> daemon(new PrivateDaemon);
  daemon->dir_ = dir;
  daemon->arguments_ = {SiblingProgram("tesserad"), "--dir", dir, "--log-level", "warning"};
  daemon->arguments_.insert(daemon->arguments_.end(), options.begin(), options.end());
  RETURN_IF_ERROR(daemon->Launch());
  return daemon;
}

Status PrivateDaemon::Launch() {
  ASSIGN_OR_RETURN(process_, Subprocess::Start(arguments_));
  ASSIGN_OR_RETURN(inspector_, AwaitDaemon(*process_, dir_));
  return OkStatus();
}

Status PrivateDaemon::KillAndRestart(std::chrono::milliseconds downtime) {
  process_.reset();
  std::this_thread::sleep_for(downtime);
  return Launch();
}

Status PrivateDaemon::Stop() {
  if (!process_) return OkStatus();
  process_->Signal(SIGTERM);
  const std::optional<int> exit_code = process_->WaitFor(kPatience);
  process_.reset();
  return exit_code == 0 ? OkStatus()
                        : InternalError(absl::StrCat("tesserad failed (exit code ",
                                                     exit_code.value_or(-1), ")"));
}

PrivateDaemon::~PrivateDaemon() {
  Stop().IgnoreError();
  std::error_code ignored;
  std::filesystem::remove_all(dir_, ignored);
}

}  // namespace tessera
