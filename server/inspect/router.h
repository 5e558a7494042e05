#ifndef TESSERA_SERVER_INSPECT_ROUTER_H_
#define TESSERA_SERVER_INSPECT_ROUTER_H_

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "common/base/status.h"
#include "common/ipc/event_loop.h"

namespace grpc {
class AsyncGenericService;
class ServerCompletionQueue;
}  // namespace grpc

namespace tessera {

// Serves gRPC methods by their paths ("/package.Service/Method") on the loop's thread. gRPC's own
// synchronous and stock services would each start threads that poll, and so wake an idle daemon.
// It must outlive the loop's Shutdown().
class Router {
 public:
  // The daemon's end of a call, good until `on_closed`.
  class Call {
   public:
    // The connection's socket, or -1.
    virtual int socket() const = 0;

    // These are for streams. One message is under way at a time.
    virtual bool can_write() const = 0;
    virtual void Write(const std::string& message) = 0;
    std::function<void()> on_writable = [] {};
    std::function<void()> on_closed = [] {};

   protected:
    ~Call() = default;
  };

  enum class Kind : uint8_t {
    kUnary,
    kDialogue,  // One response to each of many requests.
    kStream,    // The response is the first of many, and the call lasts until the client ends it.
  };

  Router();
  ~Router();

  grpc::AsyncGenericService* service() { return service_.get(); }
  void Start(grpc::ServerCompletionQueue& queue, EventLoop& loop);

  // `handler` takes a Request and the Call, and gives a StatusOr of a message. An error ends the
  // call.
  template <typename Request, typename Handler>
  void Add(const std::string& path, Kind kind, Handler handler) {
    methods_[path] = {kind, [handler](const std::string& bytes, Call& call) -> Result<std::string> {
                        Request request;
                        if (!request.ParseFromString(bytes))
                          return InvalidArgumentError("the request is no " + request.GetTypeName());
                        ASSIGN_OR_RETURN(const auto response, handler(request, call));
                        return response.SerializeAsString();
                      }};
  }

 private:
  class GenericCall;
  struct Method {
    Kind kind;
    std::function<Result<std::string>(const std::string&, Call&)> answer;
  };

  void AwaitCall();

  std::unique_ptr<grpc::AsyncGenericService> service_;
  grpc::ServerCompletionQueue* queue_ = nullptr;
  EventLoop* loop_ = nullptr;
  std::map<std::string, Method> methods_;
  std::list<std::unique_ptr<GenericCall>> calls_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_INSPECT_ROUTER_H_
