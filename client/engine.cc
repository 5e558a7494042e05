// The library thread's loop, and its session from connecting to losing it.
#include "client/engine.h"

#include <fcntl.h>
#include <grpcpp/completion_queue.h>

#include "absl/strings/escaping.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"
#include "common/ipc/daemon_dir.h"

namespace tessera {
namespace {

using std::chrono_literals::operator""ms;

constexpr Clock::duration kFirstRetry = 20ms;
constexpr Clock::duration kLongestRetry = 250ms;
constexpr Clock::duration kDaemonStartTime = 15'000ms;
constexpr Clock::duration kMakeRoomInterval = 30ms;

// If several processes do this at once, one daemon gets the folder and the others leave.
Status StartDaemon(const DaemonAddress& address, const PhysicalDevice* device) {
  std::vector<std::string> arguments = {SiblingProgram("tesserad"), "--detach",
                                        "--exit-when-unused=10", "--dir",
                                        DaemonDir::Resolve(address.dir)};
  if (device != nullptr)
    arguments.push_back("--device=" + absl::BytesToHexString(device->device_uuid));
  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  ASSIGN_OR_RETURN(Subprocess process,
                   Subprocess::Start(arguments, {nothing.get(), nothing.get(), nothing.get()}));
  process.Wait();
  return OkStatus();
}

}  // namespace

Engine::Engine(const ClientOptions& options, const PhysicalDevice* device, const DeviceApi* api,
               Exchange& exchange, TextureRegistry& registry)
    : options_(options),
      device_(device),
      loop_(std::make_unique<grpc::CompletionQueue>()),
      replica_(api, options, exchange),
      textures_(loop_, options, registry, replica_, wanted_,
                {[this](uint32_t tile) { OnBound(tile); },
                 [this](const Status& refusal) { OnRefusal(refusal); }}),
      producers_(options.producer_threads) {}

Engine::~Engine() {
  Post([this] { stopping_ = true; });
  if (thread_.joinable()) thread_.join();
  replica_.EndSession(true);
  connection_.reset();
  loop_.Shutdown();
}

Status Engine::Start() {
  Status status = Connect();
  if (IsUnavailable(status) && options_.without_daemon == WithoutDaemon::kStartOne) {
    RETURN_IF_ERROR(StartDaemon(options_.daemon, device_));
    for (const Clock::time_point end = Clock::now() + kDaemonStartTime;
         IsUnavailable(status) && Clock::now() < end; status = Connect())
      std::this_thread::sleep_for(kFirstRetry);
    RETURN_IF_ERROR(Annotate(status, "tesserad was started, but"));
  }
  if (IsUnavailable(status) && options_.without_daemon == WithoutDaemon::kAttachLater) {
    KeepConnecting(kFirstRetry);
  } else {
    RETURN_IF_ERROR(status);
  }
  EndRound();
  thread_ = std::thread(&Engine::Run, this);
  return OkStatus();
}

void Engine::Run() {
  while (!stopping_) {
    loop_.RunOnce(std::nullopt);
    EndRound();
  }
}

Status Engine::Connect() {
  ASSIGN_OR_RETURN(FoundDaemon daemon,
                   FindDaemon(options_.daemon, std::span(device_, device_ == nullptr ? 0 : 1)));
  auto connection = std::make_unique<Connection>(
      loop_, std::move(daemon), options_.label, [this](const v1::DaemonMessage& message) {
        if (const Status status = OnMessage(message); !status.ok()) connection_->Fail(status);
      });
  RETURN_IF_ERROR(replica_.StartSession(*connection));
  connection_ = std::move(connection);
  connected_at_ = Clock::now();
  ++stats_.sessions;
  // What is wanted gets replaced or dropped in time. The rest would keep old atlases for good.
  replica_.DropOrphansUnless([this](PageKey page) { return wanted_.Keeps(page); });
  textures_.SetConnection(connection_.get());
  return OkStatus();
}

void Engine::KeepConnecting(Clock::duration delay) {
  loop_.At(Clock::now() + delay, [this, delay] {
    const Status status = Connect();
    const bool is_news = std::exchange(last_connect_error_, status) != status;
    if (status.ok()) return;
    if (!IsUnavailable(status)) {
      if (is_news) options_.on_error(status);
    } else if (is_news && options_.without_daemon == WithoutDaemon::kStartOne) {
      StartDaemon(options_.daemon, device_).IgnoreError();
    }
    KeepConnecting(std::clamp(delay * 2, kFirstRetry, kLongestRetry));
  });
}

void Engine::OnLoss() {
  const Connection::Loss loss = *connection_->loss();
  textures_.SetConnection(nullptr);
  replica_.EndSession(loss.daemon_died);
  connection_.reset();
  behind_import_.clear();
  staging_.reset();
  unanswered_pins_.clear();
  for (PendingSync& sync : syncs_) sync.id = 0;
  if (exact_) exact_->id = 0;
  stats_.mip_bias = 0;
  options_.on_error(Annotate(loss.cause, "reconnecting"));
  // A session that fails at once is likely to again.
  KeepConnecting(Clock::now() - connected_at_ < kLongestRetry ? kLongestRetry : Clock::duration());
}

// A new daemon may find no room on the device while clients hold a dead one's atlases.
void Engine::MakeRoomForSuccessor() {
  making_room_ = stats_.mip_bias > 0 && replica_.DropOrphanedAtlas();
  if (making_room_) loop_.At(Clock::now() + kMakeRoomInterval, [this] { MakeRoomForSuccessor(); });
}

void Engine::EndRound() {
  textures_.BindWaiting();
  if (textures_.all_bound()) {
    if (!prefetches_.empty())
      AddPages(std::exchange(prefetches_, {}),
               *connection_->Add(kMaxClientMessageBytes).mutable_prefetch()->mutable_pages());
    SendExact();
    for (PendingSync& sync : syncs_) {
      if (sync.id == 0) connection_->Add().set_ping(sync.id = ++last_id_);
    }
  }
  if (connection_ && connection_->loss()) OnLoss();
  replica_.Publish();
  textures_.FreeClosed();
  if (connection_) {
    replica_.Acknowledge(*connection_);
    connection_->Flush();
  }
  PublishStats();
}

void Engine::PublishStats() {
  stats_.connected = connection_ != nullptr;
  stats_.mapped_pages = replica_.table().size();
  const std::lock_guard lock(stats_mutex_);
  published_stats_ = stats_;
}

ClientStats Engine::stats() const {
  const std::lock_guard lock(stats_mutex_);
  return published_stats_;
}

}  // namespace tessera
