// gRPC calls that are served on the loop's thread. Each method always has one call that waits for a
// client, and a call deletes itself when it is over.
#ifndef TESSERA_SERVER_INSPECT_CALLS_H_
#define TESSERA_SERVER_INSPECT_CALLS_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>

#include <functional>
#include <list>
#include <memory>

#include "common/base/status.h"
#include "common/ipc/wire.h"
#include "server/event_loop.h"

namespace tessera {

inline grpc::Status ToGrpc(const Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), ToWire(status).message()};
}

// Owns the calls. It must outlive the loop's Shutdown().
struct Calls {
  using Place = std::list<std::shared_ptr<void>>::iterator;

  template <typename Call, typename... Arguments>
  void Await(const Arguments&... arguments) {
    const auto place = calls.emplace(calls.end());
    *place = std::make_shared<Call>(*this, place, arguments...);
  }
  // Not at once, since a call asks for this from within one of its own members.
  void Delete(Place place) {
    loop->At(Clock::now(), [this, place] { calls.erase(place); });
  }

  grpc::ServerCompletionQueue* queue = nullptr;
  EventLoop* loop = nullptr;
  std::list<std::shared_ptr<void>> calls;
};

// One of an AsyncService's Request... functions, bound to its service.
template <typename Request, typename Writer>
using AsyncMethod =
    std::function<void(grpc::ServerContext*, Request*, Writer*, grpc::CompletionQueue*,
                       grpc::ServerCompletionQueue*, void*)>;

template <typename Request, typename Response>
class UnaryCall {
 public:
  using Writer = grpc::ServerAsyncResponseWriter<Response>;
  using Answer = std::function<Result<Response>(const Request&, const grpc::ServerContext&)>;

  UnaryCall(Calls& all, Calls::Place place, const AsyncMethod<Request, Writer>& method,
            Answer answer)
      : on_finished_([&all, place](bool /*ok*/) { all.Delete(place); }),
        on_started_([this, &all, method, answer = std::move(answer)](bool ok) {
          if (!ok) return;
          all.Await<UnaryCall>(method, answer);
          const Result<Response> response = answer(request_, context_);
          response.ok() ? writer_.Finish(*response, grpc::Status::OK, &on_finished_)
                        : writer_.FinishWithError(ToGrpc(response.status()), &on_finished_);
        }) {
    method(&context_, &request_, &writer_, all.queue, all.queue, &on_started_);
  }

 private:
  grpc::ServerContext context_;
  Request request_;
  Writer writer_{&context_};
  EventLoop::Completion on_finished_;
  EventLoop::Completion on_started_;
};

// A call with many responses, which lasts until the client ends it. One write at most is under way.
template <typename Request, typename Response>
class StreamCall {
 public:
  using Writer = grpc::ServerAsyncWriter<Response>;
  using Method = AsyncMethod<Request, Writer>;

  virtual ~StreamCall() = default;

 protected:
  StreamCall(Calls& all, Calls::Place place, Method method)
      : all_(all), place_(place), method_(std::move(method)) {
    context_.AsyncNotifyWhenDone(&on_ended_);
    method_(&context_, &request_, &writer_, all.queue, all.queue, &on_started_);
  }

  virtual void AwaitAnother(Calls& all, const Method& method) = 0;
  // Writes the first response, or refuses the call.
  virtual Status Start(const Request& request) = 0;
  virtual void OnWritable() {}
  // May come without Start(). Nothing may be written after it.
  virtual void OnEnded() {}

  bool writing() const { return writing_; }
  void Send(const Response& response) {
    writing_ = true;
    writer_.Write(response, &on_written_);
  }

 private:
  Calls& all_;
  const Calls::Place place_;
  const Method method_;
  grpc::ServerContext context_;
  Request request_;
  Writer writer_{&context_};
  bool writing_ = true;  // Or yet to start.
  bool ended_ = false;

  EventLoop::Completion on_started_ = [this](bool ok) {
    if (!ok) return;
    AwaitAnother(all_, method_);
    if (ended_) return all_.Delete(place_);
    if (const Status refusal = Start(request_); !refusal.ok())
      writer_.Finish(ToGrpc(refusal), &on_written_);
  };
  EventLoop::Completion on_written_ = [this](bool ok) {
    writing_ = false;
    if (ended_) return all_.Delete(place_);
    if (ok) OnWritable();
  };
  EventLoop::Completion on_ended_ = [this](bool /*ok*/) {
    ended_ = true;
    OnEnded();
    if (!writing_) all_.Delete(place_);
  };
};

}  // namespace tessera

#endif  // TESSERA_SERVER_INSPECT_CALLS_H_
