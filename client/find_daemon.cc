#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "client/connection.h"
#include "common/base/status.h"
#include "common/ipc/daemon_dir.h"
#include "common/ipc/wire.h"

namespace tessera {
namespace {

constexpr std::chrono::seconds kGreetingTime(10);

Result<FoundDaemon> Greet(const std::string& path, std::optional<uint32_t> owner,
                          std::span<const PhysicalDevice> devices) {
  ASSIGN_OR_RETURN(const DaemonDir dir, DaemonDir::Open(path, owner));
  ASSIGN_OR_RETURN(UniqueFd socket, dir.Connect(DaemonDir::Socket::kSide));
  FoundDaemon daemon{.side = std::make_shared<SideChannel>(std::move(socket))};
  ASSIGN_OR_RETURN(std::optional<SideChannel::Packet> packet, daemon.side->Receive(kGreetingTime));
  if (!packet) return UnavailableError("the daemon in " + path + " does not answer");
  if (packet->message.has_ended()) return FromWire(packet->message.ended());
  daemon.greeting = packet->message.greeting();
  daemon.lease_fd = std::move(packet->fd);
  if (daemon.greeting.protocol_version() != kProtocolVersion) {
    return FailedPreconditionError(absl::StrCat("the daemon in ", path, " speaks protocol version ",
                                                daemon.greeting.protocol_version(),
                                                ", and this library version ", kProtocolVersion));
  }
  if (!devices.empty() && std::ranges::none_of(devices, [&](const PhysicalDevice& device) {
        return RunsOn(daemon.greeting, device);
      })) {
    const bool same_gpu = devices[0].device_uuid == daemon.greeting.device_uuid();
    return FailedPreconditionError(
        absl::StrCat("the daemon in ", path,
                     same_gpu ? " uses another driver or driver version: " : " is on another GPU: ",
                     daemon.greeting.device_name(), ", where this client has ", devices[0].name()));
  }
  ASSIGN_OR_RETURN(daemon.grpc_socket, dir.Connect(DaemonDir::Socket::kGrpc));
  return daemon;
}

}  // namespace

bool RunsOn(const v1::Greeting& greeting, const PhysicalDevice& device) {
  return greeting.device_uuid() == device.device_uuid &&
         greeting.driver_uuid() == device.driver_uuid;
}

Result<FoundDaemon> FindDaemon(const DaemonAddress& address,
                               std::span<const PhysicalDevice> devices) {
  const std::string root = DaemonDir::Resolve(address.dir);
  Result<FoundDaemon> result = Greet(root, address.owner, devices);
  if (result.ok() || IsPermissionDenied(result.status())) return result;
  std::vector<std::string> folders;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(root, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::error_code ignored; entry->is_directory(ignored)) folders.push_back(entry->path());
  }
  std::ranges::sort(folders);
  for (const std::string& folder : folders) {
    Result<FoundDaemon> inside = Greet(folder, address.owner, devices);
    if (inside.ok()) return inside;
    if (IsUnavailable(result.status()) && IsFailedPrecondition(inside.status()))
      result = inside.status();
  }
  return result;
}

}  // namespace tessera
