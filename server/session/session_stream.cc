#include "server/session/session_stream.h"

#include "common/ipc/wire.h"
#include "tessera/v1/residency.grpc.pb.h"

namespace tessera {
namespace {

// A client that does not read cannot be sent its status, and is cut off after this long.
constexpr std::chrono::seconds kFinishTime(1);

}  // namespace

class ResidencyService::Async : public v1::Residency::AsyncService {};

class ResidencyService::Stream final : public SessionStream,
                                       public std::enable_shared_from_this<Stream> {
 public:
  explicit Stream(ResidencyService& owner) : owner_(owner) {
    owner_.async_->RequestSession(&context_, &stream_, owner_.queue_, owner_.queue_, &on_started_);
  }

  bool can_write() const override { return !writing_; }

  void Write(const v1::DaemonMessage& message) override {
    writing_ = true;
    stream_.Write(message, &on_written_);
  }

  void ReadNext() override {
    if (!std::exchange(reading_, true)) stream_.Read(&incoming_, &on_read_);
  }

  void Finish(const Status& status) override {
    status_ = grpc::Status(static_cast<grpc::StatusCode>(status.code()), ToWire(status).message());
    if (reading_ || writing_) {
      owner_.loop_->At(Clock::now() + kFinishTime, [weak = weak_from_this()] {
        if (const std::shared_ptr<Stream> stream = weak.lock()) stream->context_.TryCancel();
      });
    }
    if (!writing_) SendStatus();
  }

 private:
  void SendStatus() {
    writing_ = status_sent_ = true;
    stream_.Finish(*status_, &on_written_);
  }

  void OnStarted(bool ok) {
    if (!ok) return;
    owner_.AwaitStream();
    ReadNext();
    owner_.on_stream_(*this);
  }

  void OnRead(bool ok) {
    reading_ = false;
    if (status_) return RemoveIfDone();
    // Copied, since a callback may replace itself.
    ok ? std::function(on_message)(incoming_) : std::function(on_closed)();
  }

  void OnWritten(bool ok) {
    writing_ = false;
    if (status_) return status_sent_ ? RemoveIfDone() : SendStatus();
    if (!ok) std::function{on_closed}();
  }

  void RemoveIfDone() {
    if (!status_sent_ || reading_ || writing_) return;
    // Not from within the completion, which is a member.
    owner_.loop_->At(Clock::now(), [this] { owner_.streams_.remove(shared_from_this()); });
  }

  ResidencyService& owner_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<v1::DaemonMessage, v1::ClientMessage> stream_{&context_};
  v1::ClientMessage incoming_;
  bool reading_ = false;
  bool writing_ = false;
  std::optional<grpc::Status> status_;
  bool status_sent_ = false;
  EventLoop::Completion on_started_ = [this](bool ok) { OnStarted(ok); };
  EventLoop::Completion on_read_ = [this](bool ok) { OnRead(ok); };
  EventLoop::Completion on_written_ = [this](bool ok) { OnWritten(ok); };
};

ResidencyService::ResidencyService(std::function<void(SessionStream&)> on_stream)
    : on_stream_(std::move(on_stream)), async_(std::make_unique<Async>()) {}

ResidencyService::~ResidencyService() = default;

grpc::Service* ResidencyService::service() { return async_.get(); }

void ResidencyService::Start(grpc::ServerCompletionQueue& queue, EventLoop& loop) {
  queue_ = &queue;
  loop_ = &loop;
  AwaitStream();
}

void ResidencyService::AwaitStream() { streams_.push_back(std::make_shared<Stream>(*this)); }

}  // namespace tessera
