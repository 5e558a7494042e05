#include "tools/inspect/inspector_client.h"

#include <grpcpp/create_channel_posix.h>
#include <grpcpp/support/channel_arguments.h>

#include "common/ipc/daemon_dir.h"
#include "common/status.h"
#include "tessera/v1/inspector.grpc.pb.h"

namespace tessera {
namespace {

constexpr std::chrono::seconds kPatience(30);

template <typename Request, typename Response>
absl::StatusOr<Response> Call(const std::shared_ptr<grpc::Channel>& channel,
                              grpc::Status (v1::Inspector::Stub::*method)(grpc::ClientContext*,
                                                                          const Request&,
                                                                          Response*),
                              const Request& request) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kPatience);
  Response response;
  const grpc::Status status = (v1::Inspector::Stub(channel).*method)(&context, request, &response);
  if (status.ok()) return response;
  if (status.error_code() == grpc::UNAVAILABLE)
    return absl::UnavailableError("the daemon has closed the connection");
  return absl::Status(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
}

}  // namespace

absl::StatusOr<InspectorClient> InspectorClient::Connect(const DaemonAddress& daemon) {
  ASSIGN_OR_RETURN(const DaemonDir dir,
                   DaemonDir::Open(DaemonDir::Resolve(daemon.dir), daemon.owner));
  ASSIGN_OR_RETURN(UniqueFd socket, dir.Connect(DaemonDir::Socket::kGrpc));
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  InspectorClient client;
  client.channel_ =
      grpc::CreateCustomInsecureChannelFromFd("tesserad", socket.Release(), arguments);
  return client;
}

absl::StatusOr<v1::DaemonStatus> InspectorClient::GetStatus() const {
  return Call(channel_, &v1::Inspector::Stub::GetStatus, v1::StatusRequest());
}

absl::StatusOr<v1::DaemonStatus> InspectorClient::Set(const v1::Settings& settings) const {
  return Call(channel_, &v1::Inspector::Stub::Set, settings);
}

}  // namespace tessera
