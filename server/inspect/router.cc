#include "server/inspect/router.h"

#include <grpcpp/generic/async_generic_service.h>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"

namespace tessera {
namespace {

grpc::ByteBuffer BufferOf(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

}  // namespace

// Has one read or write under way at a time, and goes when that is over and the call has ended.
class Router::GenericCall final : public Call {
 public:
  GenericCall(Router& router, std::list<std::unique_ptr<GenericCall>>::iterator place)
      : router_(router), place_(place) {
    context_.AsyncNotifyWhenDone(&on_ended_);
    router_.service_->RequestCall(&context_, &stream_, router_.queue_, router_.queue_,
                                  Then(&GenericCall::OnStarted));
  }

  // The daemon accepts the connections itself, and gRPC names each by its fd.
  int socket() const override {
    const std::string peer = context_.peer();
    int fd = -1;
    return absl::SimpleAtoi(absl::StripPrefix(peer, "fd:"), &fd) ? fd : -1;
  }

  bool can_write() const override { return next_ == nullptr; }

  void Write(const std::string& message) override {
    stream_.Write(BufferOf(message), Then(&GenericCall::OnWritten));
  }

 private:
  using Step = void (GenericCall::*)(bool ok);

  void* Then(Step step) {
    next_ = step;
    return &on_step_;
  }

  void OnStarted(bool ok) {
    if (!ok) return;
    router_.AwaitCall();
    const auto found = router_.methods_.find(context_.method());
    if (found == router_.methods_.end())
      return Finish(UnimplementedError("there is no method " + context_.method()));
    method_ = &found->second;
    Read();
  }

  void Read() { stream_.Read(&incoming_, Then(&GenericCall::OnRead)); }

  void OnRead(bool ok) {
    if (ended_) return;
    grpc::Slice bytes;
    if (!ok || !incoming_.DumpToSingleSlice(&bytes).ok()) {
      return Finish(method_->kind == Kind::kDialogue
                        ? OkStatus()
                        : InvalidArgumentError("the call has no request"));
    }
    const Result<std::string> response =
        method_->answer(std::string(bytes.begin(), bytes.end()), *this);
    if (!response.ok()) return Finish(response.status());
    if (method_->kind != Kind::kUnary) return Write(*response);
    stream_.WriteAndFinish(BufferOf(*response), {}, grpc::Status::OK,
                           Then(&GenericCall::OnFinished));
  }

  void OnWritten(bool ok) {
    if (!ok || ended_) return;
    method_->kind == Kind::kDialogue ? Read() : on_writable();
  }

  void Finish(const Status& status) {
    stream_.Finish({static_cast<grpc::StatusCode>(status.code()), Printable(status.message())},
                   Then(&GenericCall::OnFinished));
  }

  void OnFinished(bool /*ok*/) {}

  void RemoveIfDone() {
    // Not from within a completion, which is a member.
    if (ended_ && next_ == nullptr)
      router_.loop_->At(Clock::now(), [this] { router_.calls_.erase(place_); });
  }

  Router& router_;
  const std::list<std::unique_ptr<GenericCall>>::iterator place_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer incoming_;
  const Method* method_ = nullptr;
  Step next_ = nullptr;
  bool ended_ = false;
  EventLoop::Completion on_step_ = [this](bool ok) {
    (this->*std::exchange(next_, nullptr))(ok);
    RemoveIfDone();
  };
  EventLoop::Completion on_ended_ = [this](bool /*ok*/) {
    ended_ = true;
    on_closed();
    RemoveIfDone();
  };
};

Router::Router() : service_(std::make_unique<grpc::AsyncGenericService>()) {}

Router::~Router() = default;

void Router::Start(grpc::ServerCompletionQueue& queue, EventLoop& loop) {
  queue_ = &queue;
  loop_ = &loop;
  AwaitCall();
}

void Router::AwaitCall() {
  const auto place = calls_.emplace(calls_.end());
  *place = std::make_unique<GenericCall>(*this, place);
}

}  // namespace tessera
