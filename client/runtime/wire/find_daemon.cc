#include "client/runtime/wire/find_daemon.h"

#include <algorithm>
#include <filesystem>

#include "common/base/status.h"
#include "common/format/limits.h"
#include "common/ipc/daemon_dir.h"
#include "fmt/format.h"

namespace tessera {
namespace {

constexpr std::chrono::milliseconds kGreetingTime(2500);
constexpr const char* kOnAnotherGpu = "is on another GPU";

// A connection on which a greeting is due.
struct Knock {
  DaemonDir dir;
  PrivateFd side_socket;
};

Result<Knock> KnockAt(const std::string& path, std::optional<uint32_t> owner) {
  ASSIGN_OR_RETURN(DaemonDir dir, DaemonDir::Open(path, owner));
  ASSIGN_OR_RETURN(PrivateFd socket,
                   PrivateFd::Open([&] { return dir.Connect(DaemonDir::Socket::kSide); }));
  return Knock{std::move(dir), std::move(socket)};
}

Status CheckGreeting(const Greeting& greeting, const std::string& path,
                     std::span<const GpuIdentity> gpus) {
  if (greeting.protocol_version != kProtocolVersion) {
    return FailedPreconditionError(
        fmt::format("the daemon in {} speaks protocol version {}, and this library version {}",
                    path, greeting.protocol_version, kProtocolVersion));
  }
  if (gpus.empty() || std::ranges::any_of(gpus, [&](const GpuIdentity& gpu) {
        return CanShareMemory(greeting.gpu, gpu);
      }))
    return OkStatus();
  const bool same_gpu = gpus[0].device_uuid == greeting.gpu.device_uuid;
  return FailedPreconditionError(
      fmt::format("the daemon in {} {}: {}, where this client has {}", path,
                  same_gpu ? "uses another driver or driver version" : kOnAnotherGpu,
                  greeting.gpu.name, gpus[0].name));
}

Result<FoundDaemon> AwaitGreeting(Result<Knock> knock, std::span<const GpuIdentity> gpus,
                                  Clock::time_point deadline) {
  RETURN_IF_ERROR(knock.status());
  const std::string& path = knock->dir.path();
  ASSIGN_OR_RETURN(
      std::optional<FdPacket> bytes,
      ReceivePacket(knock->side_socket.get(),
                    std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now())));
  if (!bytes) return DeadlineExceededError("the daemon in " + path + " does not answer");
  ASSIGN_OR_RETURN(SidePacket packet, DecodeSidePacket(*std::move(bytes)));
  if (packet.ended && !packet.ended->ok()) return *packet.ended;
  Greeting greeting = packet.greeting.value_or(Greeting());
  RETURN_IF_ERROR(CheckGreeting(greeting, path, gpus));
  RETURN_IF_ERROR(packet.CheckFd());
  ASSIGN_OR_RETURN(PrivateFd grpc_socket,
                   PrivateFd::Open([&] { return knock->dir.Connect(DaemonDir::Socket::kGrpc); }));
  return FoundDaemon{std::move(knock->side_socket), std::move(grpc_socket), std::move(greeting),
                     std::move(packet.memory)};
}

std::vector<std::string> Subfolders(const std::string& root) {
  std::vector<std::string> folders;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(root, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::error_code ignored; entry->is_directory(ignored)) folders.push_back(entry->path());
  }
  std::ranges::sort(folders);
  return folders;
}

}  // namespace

bool IsOnAnotherGpu(const Status& search) {
  return IsFailedPrecondition(search) && search.message().find(kOnAnotherGpu) != std::string::npos;
}

Result<FoundDaemon> FindDaemon(const std::string& dir, std::optional<uint32_t> owner,
                               std::span<const GpuIdentity> gpus) {
  const Clock::time_point deadline = Clock::now() + kGreetingTime;
  const std::string root = DaemonDir::Resolve(dir);
  Result<FoundDaemon> result = AwaitGreeting(KnockAt(root, owner), gpus, deadline);
  if (result.ok() || IsPermissionDenied(result.status())) return result;
  // All at once, so that a frozen daemon does not hide those of other GPUs.
  std::vector<Result<Knock>> knocks;
  for (const std::string& folder : Subfolders(root)) knocks.push_back(KnockAt(folder, owner));
  for (Result<Knock>& knock : knocks) {
    Result<FoundDaemon> inside = AwaitGreeting(std::move(knock), gpus, deadline);
    if (inside.ok()) return inside;
    // The silent one may be this GPU's.
    if (inside.status().code() == ErrorCode::kDeadlineExceeded ||
        (IsUnavailable(result.status()) && IsFailedPrecondition(inside.status())))
      result = inside.status();
  }
  return result;
}

}  // namespace tessera
