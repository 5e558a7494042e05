// Puts the daemon's parts together, and runs its one loop.
#include "server/daemon.h"

#include <grp.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/byte_size.h"
#include "common/base/status.h"
#include "common/ipc/daemon_dir.h"
#include "common/ipc/wire.h"
#include "server/fill/fill_pipeline.h"
#include "server/gpu/gpu.h"
#include "server/inspect/inspector.h"
#include "server/log.h"
#include "server/readiness.h"
#include "server/session/receive_meter.h"

namespace tessera {
namespace {

constexpr uint32_t kFileStagingBytes = 64 << 20;
constexpr uint32_t kProducerStagingBytes = 24 << 20;

Result<std::optional<gid_t>> GroupNamed(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (const group* found = getgrnam(name.c_str())) return found->gr_gid;
  if (gid_t number = 0; absl::SimpleAtoi(name, &number)) return number;
  return NotFoundError("there is no group " + name);
}

// Threads inherit the mask, so the signals reach only the fd.
UniqueFd CatchStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC));
}

// Each open page file takes an fd.
void RaiseOpenFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// The core's tables are used at random. On small pages most look-ups would miss the TLB, which in a
// virtual machine costs a twentieth of the daemon's rate. Only what is used becomes resident.
void PutHeapOnHugePages() {
  constexpr int kHeapBytes = 128 << 20;
  mallopt(M_TOP_PAD, kHeapBytes);
  mallopt(M_MMAP_THRESHOLD, kHeapBytes / 4);
  char* const start = static_cast<char*>(sbrk(0));
  void* volatile grows_the_heap = std::malloc(kHeapBytes / 16);
  madvise(start, static_cast<char*>(sbrk(0)) - start, MADV_HUGEPAGE);
  std::free(grows_the_heap);
}

uint32_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Threads inherit their maker's name, so this tells the driver's from the daemon's own.
Result<Gpu> OpenGpu(const Config& config) {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  prctl(PR_SET_NAME, "tesserad-driver");
  const absl::Cleanup restore = [&name] { prctl(PR_SET_NAME, name.data()); };
  return Gpu::Open(config.device, config.host_import);
}

// Staging areas, within their budget.
class StagingBudget {
 public:
  StagingBudget(const Gpu& gpu, uint64_t budget) : gpu_(gpu), budget_(budget) {}

  Result<std::shared_ptr<StagingArea>> Create(uint32_t bytes) {
    if (const uint64_t needed = InUse() + StagingArea::Cost(gpu_, bytes); needed > budget_) {
      return ResourceExhaustedError(absl::StrCat("that needs a staging budget of ",
                                                 FormatByteSize(needed), ", and it is ",
                                                 FormatByteSize(budget_)));
    }
    ASSIGN_OR_RETURN(std::shared_ptr<StagingArea> area, StagingArea::Create(gpu_, bytes));
    areas_.emplace_back(area, StagingArea::Cost(gpu_, bytes));
    return area;
  }

  uint64_t InUse() {
    std::erase_if(areas_, [](const auto& area) { return area.first.expired(); });
    uint64_t bytes = 0;
    for (const auto& [area, cost] : areas_) bytes += cost;
    return bytes;
  }

 private:
  const Gpu& gpu_;
  uint64_t budget_;
  std::vector<std::pair<std::weak_ptr<StagingArea>, uint64_t>> areas_;
};

Status Serve(Config& config, const DaemonDir& dir, const Access& access, const Gpu& gpu,
             int stop_signals, TraceRecorder* recorder) {
  const Clock::time_point started = Clock::now();
  std::optional<ClientTable> clients;
  ResidencyService residency([&clients](SessionStream& stream) { clients->OnStream(stream); });
  Inspector inspector;
  grpc::ServerBuilder builder;
  builder.RegisterService(residency.service()).RegisterAsyncGenericService(inspector.service());
  builder.SetMaxReceiveMessageSize(kMaxClientMessageBytes);
  // A fixed window: probing for one would wake an idle daemon, and let a client's backlog grow.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0)
      .AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
  std::unique_ptr<grpc::ServerCompletionQueue> owned_queue = builder.AddCompletionQueue();
  grpc::ServerCompletionQueue& queue = *owned_queue;
  EventLoop loop(std::move(owned_queue));

  StagingBudget staging(gpu, config.staging_budget);
  StagedJobs staged(loop);
  AtlasStore atlases(gpu.api(), config.faults.device_memory_bytes);
  Core core(config.core, MakeEvictionPolicy(config.policy), atlases);
  ASSIGN_OR_RETURN(std::shared_ptr<StagingArea> file_staging, staging.Create(kFileStagingBytes));
  ReadPool read_pool(std::move(file_staging), config.read_threads, staged.sink());
  Catalog catalog(core, read_pool);
  ASSIGN_OR_RETURN(const std::unique_ptr<Uploader> uploader,
                   Uploader::Create(gpu.device(), atlases, [&loop] { loop.Wake(); }));
  FillPipeline pipeline(core, catalog, atlases, *uploader, staged, config.faults);
  const SessionServices services{
      config, core, catalog,
      [&]() -> Result<std::unique_ptr<Producer>> {
        ASSIGN_OR_RETURN(std::shared_ptr<StagingArea> area, staging.Create(kProducerStagingBytes));
        return std::make_unique<Producer>(std::move(area), staged.sink());
      },
      recorder};
  ASSIGN_OR_RETURN(UniqueFd grpc_socket, dir.Listen(DaemonDir::Socket::kGrpc));
  ASSIGN_OR_RETURN(UniqueFd side_socket, dir.Listen(DaemonDir::Socket::kSide));

  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  clients.emplace(services, loop, access, gpu.device(), atlases, *uploader);
  const absl::Cleanup shut_down = [&] {
    // Copies in flight end first: clients take a closed socket to mean that nothing is rewritten.
    uploader->Finish();
    clients.reset();
    server->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
    loop.Shutdown();
  };
  residency.Start(queue, loop);
  inspector.Start(queue, loop,
                  {config, core, catalog, *clients, *uploader, gpu.device().physical(),
                   [&staging] { return staging.InUse(); }, started});
  // gRPC cannot tell who a Unix peer is, so it gets only connections that have been checked here.
  const Listener grpc_listener(loop, std::move(grpc_socket), [&](UniqueFd socket) {
    if (!access.Check(socket.get()).ok()) return;
    ResetReceiveMeter(socket.get());
    grpc::AddInsecureChannelFromFd(server.get(), socket.Release());
  });
  const Listener side_listener(loop, std::move(side_socket), [&](UniqueFd socket) {
    clients->OnSideConnection(std::move(socket));
  });
  bool stopping = false;
  loop.Watch(stop_signals, [&stopping] { stopping = true; });
  LogInfo(absl::StrCat(
      "serving ", dir.path(), " on ", gpu.device().physical().name(), " with a budget of ",
      FormatByteSize(config.core.budget),
      gpu.imports_host_memory() ? "" : ", copying through the driver's staging memory"));
  TellServiceManagerReady();

  // On a software device, polling would take the very cores that do the copying.
  const bool may_spin =
      gpu.device().physical().properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  const auto tell_time = [&] {
    core.SetTime(std::chrono::duration_cast<Time>(Clock::now() - started));
  };
  constexpr Clock::time_point kNever = Clock::time_point::max();
  for (Clock::time_point exit_at = kNever; !stopping;) {
    const bool unused = config.exit_when_unused.count() > 0 && clients->clients().empty();
    exit_at = unused ? std::min(exit_at, Clock::now() + config.exit_when_unused) : kNever;
    if (Clock::now() >= exit_at) break;
    tell_time();
    RETURN_IF_ERROR(Annotate(clients->Prepare(), "the GPU failed"));
    RETURN_IF_ERROR(Annotate(pipeline.Pump(), "the GPU failed"));
    const std::optional<Clock::time_point> for_clients = clients->Flush();
    const std::optional<Time> for_core = core.NextDeadline();
    const Clock::time_point next = std::min({exit_at, for_clients.value_or(kNever),
                                             pipeline.NextDeadline(may_spin).value_or(kNever),
                                             for_core ? started + *for_core : kNever});
    loop.RunOnce(next == kNever ? std::nullopt : std::optional(next), tell_time);
  }
  LogInfo("stopping");
  return OkStatus();
}

}  // namespace

Status RunDaemon(Config config) {
  const UniqueFd stop_signals = CatchStopSignals();
  RaiseOpenFileLimit();
  PutHeapOnHugePages();
  if (config.policy.empty()) config.policy = EvictionPolicyNames()[0];
  if (config.read_threads == 0) config.read_threads = std::clamp(UsableCores() * 3 / 4, 2U, 12U);
  ASSIGN_OR_RETURN(const std::optional<gid_t> group, GroupNamed(config.group));
  ASSIGN_OR_RETURN(const DaemonDir dir, DaemonDir::Claim(DaemonDir::Resolve(config.dir), group));
  config.dir = dir.path();
  if (config.detach && daemon(1, 1) != 0) return ErrnoError("cannot detach");
  const absl::Cleanup remove_sockets = [&dir] { dir.RemoveSockets(); };
  {
    ASSIGN_OR_RETURN(const Gpu gpu, OpenGpu(config));
    if (config.core.budget == 0) config.core.budget = gpu.DefaultBudget();
    RETURN_IF_ERROR(CheckBudget(config.core.budget));
    std::unique_ptr<TraceRecorder> recorder;
    if (!config.record_trace.empty()) {
      ASSIGN_OR_RETURN(recorder, TraceRecorder::Create(config.record_trace));
    }
    Status served = Serve(config, dir, Access(group), gpu, stop_signals.get(), recorder.get());
    if (recorder) served.Update(recorder->Finish());
    RETURN_IF_ERROR(served);
  }
  return Instance::ValidationStatus();
}

}  // namespace tessera
