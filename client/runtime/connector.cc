#include "client/runtime/connector.h"

#include <fcntl.h>
#include <sys/mman.h>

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
// How long a daemon that another process is starting gets, before this one tries again.
constexpr std::chrono::seconds kRivalsTime(1);

}  // namespace

// If several processes do this at once, one daemon gets the folder and the others leave.
Result<std::string> Connector::Target::StartDaemon(bool beside) const {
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
  const UniqueFd log(memfd_create("tesserad-log", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!log.valid()) return ErrnoError("cannot start tesserad");
  ASSIGN_OR_RETURN(Subprocess process,
                   Subprocess::Start(arguments, {nothing.get(), nothing.get(), log.get()}));
  process.WaitFor(kDaemonStartTime);
  fcntl(log.get(), F_ADD_SEALS, F_SEAL_GROW);  // Nobody would read the rest.
  ASSIGN_OR_RETURN(const FileVersion file, VersionOf(log.get()));
  std::string text(file.bytes, '\0');
  RETURN_IF_ERROR(ReadAt(log.get(), 0, std::as_writable_bytes(std::span(text))));
  if (text.ends_with('\n')) text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

Result<FoundDaemon> Connector::Target::StartAndFind(bool beside) const {
  for (const Clock::time_point end = Clock::now() + kDaemonStartTime;;) {
    ASSIGN_OR_RETURN(const std::string said, StartDaemon(beside));
    const bool has_rival = said.find(DaemonDir::kTaken) != std::string::npos;
    for (const Clock::time_point again = Clock::now() + kRivalsTime; Clock::now() < again;
         std::this_thread::sleep_for(kFirstRetry)) {
      Result<FoundDaemon> daemon = Find();
      if (!IsAbsent(daemon.status()) && !(beside && IsOnAnotherGpu(daemon.status()))) return daemon;
      if (!has_rival || Clock::now() >= end) {
        const bool is_mute = has_rival || said.empty();
        return UnavailableError("tesserad was started, but: " +
                                (is_mute ? daemon.status().message() : said));
      }
    }
  }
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
    daemon = target_.StartAndFind(beside);
    if (IsAbsent(daemon.status())) return daemon.status();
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
  lanes_.Post(
      0, [this, target = target_, mailbox = mailbox_, start = std::exchange(starts_daemon_, {})] {
        if (start) target.StartDaemon(*start).status().IgnoreError();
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
