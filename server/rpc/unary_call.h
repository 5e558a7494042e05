#ifndef TESSERA_SERVER_RPC_UNARY_CALL_H_
#define TESSERA_SERVER_RPC_UNARY_CALL_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_unary_call.h>

#include <functional>
#include <list>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "common/ipc/event_loop.h"
#include "common/text.h"

namespace tessera {

// Serves one unary gRPC method on the loop's thread, for as long as this object lives. It must
// outlive the loop's Shutdown().
template <typename Request, typename Response>
class UnaryMethod {
 public:
  using Writer = grpc::ServerAsyncResponseWriter<Response>;
  using Handler =
      std::function<absl::StatusOr<Response>(const grpc::ServerContext&, const Request&)>;

  // `request_call` is the service's generated Request... function.
  template <typename Service, typename RequestCall>
  UnaryMethod(Service& service, RequestCall request_call, grpc::ServerCompletionQueue& queue,
              EventLoop& loop, Handler handler)
      : await_([&service, request_call, &queue](Call& call) {
          (service.*request_call)(&call.context, &call.request, &call.writer, &queue, &queue,
                                  &call.on_request);
        }),
        loop_(loop),
        handler_(std::move(handler)) {
    AwaitCall();
  }

 private:
  struct Call {
    grpc::ServerContext context;
    Request request;
    Writer writer{&context};
    EventLoop::Completion on_request;
    EventLoop::Completion on_finished;
  };

  void AwaitCall() {
    const auto call = calls_.emplace(calls_.end());
    call->on_request = [this, call](bool ok) {
      if (!ok) return;
      AwaitCall();
      const absl::StatusOr<Response> response = handler_(call->context, call->request);
      if (response.ok())
        return call->writer.Finish(*response, grpc::Status::OK, &call->on_finished);
      call->writer.FinishWithError({static_cast<grpc::StatusCode>(response.status().code()),
                                    Printable(std::string(response.status().message()))},
                                   &call->on_finished);
    };
    // Not erased from within the completion, which is a member.
    call->on_finished = [this, call](bool /*ok*/) {
      loop_.At(Clock::now(), [this, call] { calls_.erase(call); });
    };
    await_(*call);
  }

  std::function<void(Call&)> await_;
  EventLoop& loop_;
  Handler handler_;
  std::list<Call> calls_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RPC_UNARY_CALL_H_
