#include "client/runtime/connector.h"

#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "common/base/status.h"
#include "common/base/subprocess.h"
#include "common/ipc/daemon_dir.h"
#include "fmt/format.h"

namespace tessera {
namespace {

constexpr Clock::duration kFirstRetry = std::chrono::milliseconds(20);
constexpr Clock::duration kLongestRetry = std::chrono::milliseconds(250);
constexpr std::chrono::seconds kDaemonStartTime(15);

}  // namespace

// If several processes do this at once, one daemon gets the folder and the others leave.
Status Connector::Target::StartDaemon(bool beside) const {
  std::vector<std::string> arguments = {SiblingProgram("tesserad"), "--detach",
                                        "--exit-when-unused=10", "--dir",
                                        DaemonDir::Resolve(address.dir)};
  for (const GpuIdentity& gpu : gpus) {
    std::string uuid;
    for (const uint8_t byte : gpu.device_uuid) uuid += fmt::format("{:02x}", byte);
    if (beside) arguments.back() += "/" + uuid;
    arguments.push_back("--device=" + uuid);
  }
  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  ASSIGN_OR_RETURN(Subprocess process,
                   Subprocess::Start(arguments, {nothing.get(), nothing.get(), nothing.get()}));
  process.WaitFor(kDaemonStartTime);
  return OkStatus();
}

Connector::Connector(const ClientOptions& options, std::vector<GpuIdentity> gpus,
                     std::shared_ptr<Mailbox> mailbox, OnFound on_found)
    : options_(options),
      target_{options.daemon, std::move(gpus)},
      mailbox_(std::move(mailbox)),
      on_found_(std::move(on_found)) {}

Status Connector::ConnectFirst() {
  Result<FoundDaemon> daemon = target_.Find();
  // Another GPU's daemon may take the folder while ours is starting.
  for (const bool beside : {false, true}) {
    if (options_.without_daemon != WithoutDaemon::kStartOne ||
        !(beside ? IsOnAnotherGpu : IsUnavailable)(daemon.status()))
      continue;
    const Clock::time_point end = Clock::now() + kDaemonStartTime;
    RETURN_IF_ERROR(target_.StartDaemon(beside));
    const auto is_coming = [&] {
      return IsAbsent(daemon.status()) || (beside && IsOnAnotherGpu(daemon.status()));
    };
    for (daemon = target_.Find(); is_coming() && Clock::now() < end; daemon = target_.Find())
      std::this_thread::sleep_for(kFirstRetry);
    if (IsAbsent(daemon.status()))
      return UnavailableError("tesserad was started, but: " + daemon.status().message());
  }
  if (!IsAbsent(daemon.status())) return Adopt(daemon);
  if (options_.without_daemon == WithoutDaemon::kFail)
    return UnavailableError(daemon.status().message());
  SearchAfter(kFirstRetry);
  return OkStatus();
}

Status Connector::Adopt(Result<FoundDaemon>& daemon) {
  connected_at_ = Clock::now();
  return daemon.ok() ? on_found_(*daemon) : daemon.status();
}

void Connector::OnLoss() {
  // A session that fails at once is likely to again.
  SearchAfter(Clock::now() - connected_at_ < kLongestRetry ? kLongestRetry : Clock::duration());
}

void Connector::SearchAfter(Clock::duration delay) {
  delay_ = delay;
  search_at_ = Clock::now() + delay;
}

void Connector::Run() {
  if (!search_at_ || Clock::now() < *search_at_) return;
  search_at_.reset();
  lanes_.Post(0, [this, target = target_, mailbox = mailbox_,
                  start = std::exchange(starts_daemon_, {})] {
    if (start) target.StartDaemon(*start).IgnoreError();
    mailbox->Post([this, daemon = std::make_shared<Result<FoundDaemon>>(target.Find())] {
      OnSearched(*daemon);
    });
  });
}

void Connector::OnSearched(Result<FoundDaemon>& daemon) {
  const Status status = Adopt(daemon);
  const bool is_news = std::exchange(last_error_, status) != status;
  if (status.ok()) return;
  if (is_news && !IsAbsent(status)) options_.on_error(status);
  if (is_news && options_.without_daemon == WithoutDaemon::kStartOne &&
      (IsUnavailable(status) || IsOnAnotherGpu(status)))
    starts_daemon_ = IsOnAnotherGpu(status);
  SearchAfter(std::clamp(delay_ * 2, kFirstRetry, kLongestRetry));
}

}  // namespace tessera
