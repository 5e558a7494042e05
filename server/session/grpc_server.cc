#include "server/session/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <climits>

#include "common/format/limits.h"

namespace tessera {
namespace {

// gRPC's reflection service takes one for each open stream, and one that waits for the next.
constexpr int kMostReflectionThreads = 16;

}  // namespace

GrpcServer::GrpcServer(std::span<grpc::Service* const> services) {
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  // Reflection has a thread of its own, which would otherwise wake every ten seconds.
  builder.SetSyncServerOption(grpc::ServerBuilder::CQ_TIMEOUT_MSEC, INT_MAX);
  for (grpc::Service* service : services) builder.RegisterService(service);
  builder.SetMaxReceiveMessageSize(kMaxClientMessageBytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota().Resize(kMemoryQuota).SetMaxThreads(kMostReflectionThreads));
  // A fixed window: probing for one would wake an idle daemon, and let a client's backlog grow.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0)
      .AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
  // Local credentials put nothing on the wire, and make a connection's calls count as
  // authenticated.
  constexpr auto kFromFd = grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD;
  for_owner_ = builder.experimental().AddExternalConnectionAcceptor(
      kFromFd, grpc::experimental::LocalServerCredentials(UDS));
  for_others_ = builder.experimental().AddExternalConnectionAcceptor(
      kFromFd, grpc::InsecureServerCredentials());
  queue_ = builder.AddCompletionQueue();
  server_ = builder.BuildAndStart();
}

GrpcServer::~GrpcServer() = default;

std::unique_ptr<grpc::ServerCompletionQueue> GrpcServer::TakeQueue() { return std::move(queue_); }

void GrpcServer::Adopt(UniqueFd connection, bool from_owner) {
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters{
      .fd = connection.Release()};
  (from_owner ? for_owner_ : for_others_)->HandleNewConnection(&parameters);
}

bool GrpcServer::IsFromOwner(const grpc::ServerContext& context) {
  const std::shared_ptr<const grpc::AuthContext> known = context.auth_context();
  return known != nullptr && known->IsPeerAuthenticated();
}

void GrpcServer::Shutdown() { server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC)); }

}  // namespace tessera
