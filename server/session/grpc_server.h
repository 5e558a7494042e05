#ifndef TESSERA_SERVER_SESSION_GRPC_SERVER_H_
#define TESSERA_SERVER_SESSION_GRPC_SERVER_H_

#include <memory>
#include <span>

#include "common/base/file.h"

namespace grpc {
class Server;
class ServerCompletionQueue;
class ServerContext;
class Service;
namespace experimental {
class ExternalConnectionAcceptor;
}
}  // namespace grpc

namespace tessera {

// Serves the daemon's services, with gRPC's own for reflection, on connections that the
// daemon has accepted itself: gRPC cannot tell who is at the other end of a Unix socket.
class GrpcServer {
 public:
  // All messages that have not been handled yet may take this much together. Beyond it, gRPC
  // cancels streams until they fit, those of older connections first. It takes in all of a message
  // before it looks at its size, so this is also the only bound on a single one.
  static constexpr size_t kMemoryQuota = 256 << 20;

  explicit GrpcServer(std::span<grpc::Service* const> services);
  ~GrpcServer();

  // On which the services' calls complete. It must outlive Shutdown().
  std::unique_ptr<grpc::ServerCompletionQueue> TakeQueue();

  void Adopt(UniqueFd connection, bool from_owner);
  // Whether a call came over a connection that was adopted as the owner's.
  static bool IsFromOwner(const grpc::ServerContext& context);

  void Shutdown();

 private:
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> for_owner_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> for_others_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_GRPC_SERVER_H_
