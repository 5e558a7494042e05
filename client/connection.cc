#include "client/connection.h"

#include <grpcpp/create_channel_posix.h>
#include <grpcpp/support/channel_arguments.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/ipc/wire.h"
#include "tessera/v1/residency.grpc.pb.h"

namespace tessera {
namespace {

using std::chrono_literals::operator""s;

// The daemon takes one message from each client in turn, so small ones keep it fair.
constexpr size_t kMessageBytes = 12 << 10;
constexpr size_t kCommandBytes = 16;
constexpr size_t kMostDropsToCompare = 128;
constexpr size_t kCongestedMessages = 1024;
// A message costs the daemon as much as a dozen pages. So one that follows another this soon asks
// for a receipt, and until that comes, commands gather. The busier the daemon, the more do.
constexpr Clock::duration kChatterInterval = std::chrono::milliseconds(1);
constexpr uint64_t kReceiptPing = UINT64_MAX;
constexpr std::chrono::milliseconds kSidePatience = 10s;
constexpr std::chrono::milliseconds kLastWordPatience = 2s;

}  // namespace

// The gRPC call. It keeps itself alive until its last operation has completed.
class Connection::Stream {
 public:
  Stream(EventLoop& loop, UniqueFd socket, Connection& owner) : loop_(loop), owner_(&owner) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
    stub_ = v1::Residency::NewStub(
        grpc::CreateCustomInsecureChannelFromFd("tesserad", socket.Release(), arguments));
    call_ = stub_->AsyncSession(&context_, &loop.queue(), &on_started_);
  }

  bool can_write() const { return !writing_; }

  void Write(const v1::ClientMessage& message) {
    writing_ = true;
    call_->Write(message, &on_written_);
  }

  static void Close(const std::shared_ptr<Stream>& stream) {
    stream->owner_ = nullptr;
    stream->context_.TryCancel();
    stream->loop_.KeepWhile(stream,
                            [raw = stream.get()] { return raw->reading_ || raw->writing_; });
  }

 private:
  void ReadOn(bool ok) {
    reading_ = ok && owner_ != nullptr && !owner_->loss_;
    if (reading_) return call_->Read(&incoming_, &on_read_);
    if (owner_ != nullptr)
      owner_->Lose(UnavailableError("the stream to the daemon broke"), kLastWordPatience);
  }

  EventLoop& loop_;
  Connection* owner_;
  std::unique_ptr<v1::Residency::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::ClientMessage, v1::DaemonMessage>> call_;
  v1::DaemonMessage incoming_;
  bool reading_ = false;
  bool writing_ = true;
  EventLoop::Completion on_started_ = [this](bool ok) {
    writing_ = false;
    ReadOn(ok);
  };
  EventLoop::Completion on_read_ = [this](bool ok) {
    if (ok && owner_ != nullptr && !owner_->loss_) owner_->OnMessage(incoming_);
    ReadOn(ok);
  };
  // A failed write shows in the read too.
  EventLoop::Completion on_written_ = [this](bool /*ok*/) { writing_ = false; };
};

Connection::Connection(EventLoop& loop, FoundDaemon daemon, const std::string& label,
                       std::function<void(const v1::DaemonMessage&)> on_message)
    : daemon_(std::move(daemon)),
      on_message_(std::move(on_message)),
      stream_(std::make_shared<Stream>(loop, std::move(daemon_.grpc_socket), *this)) {
  v1::Hello& hello = *Add().mutable_hello();
  hello.set_token(greeting().token());
  hello.set_label(ToWireName(label));
}

Connection::~Connection() { Stream::Close(stream_); }

v1::Command& Connection::Add(size_t bytes) {
  bytes += kCommandBytes;
  if (outgoing_.empty() || last_message_bytes_ + bytes > kMessageBytes) {
    outgoing_.emplace_back();
    last_message_bytes_ = 0;
  }
  last_message_bytes_ += bytes;
  return *outgoing_.back().add_commands();
}

v1::ChangeView& Connection::AddViewChange(size_t bytes, std::span<const uint64_t> dropped) {
  if (!outgoing_.empty() && last_message_bytes_ + bytes <= kMessageBytes &&
      dropped.size() <= kMostDropsToCompare) {
    v1::Command& last = *outgoing_.back().mutable_commands()->rbegin();
    // A command's drops apply before its wants.
    const auto& wanted = last.change_view().wanted();
    if (last.has_change_view() && std::ranges::find_first_of(wanted, dropped) == wanted.end()) {
      last_message_bytes_ += bytes;
      return *last.mutable_change_view();
    }
  }
  return *Add(bytes).mutable_change_view();
}

void Connection::Flush() {
  if (loss_ || outgoing_.empty() || !stream_->can_write()) return;
  const Clock::time_point now = Clock::now();
  // Produced pages hold staging memory, without which no more can be.
  if (outgoing_.size() == 1 &&
      std::ranges::none_of(outgoing_.front().commands(), &v1::Command::has_produced)) {
    if (awaiting_receipt_) return;
    awaiting_receipt_ = now - last_write_ < kChatterInterval;
    if (awaiting_receipt_) outgoing_.front().add_commands()->set_ping(kReceiptPing);
  }
  last_write_ = now;
  stream_->Write(outgoing_.front());
  outgoing_.pop_front();
}

void Connection::OnMessage(const v1::DaemonMessage& message) {
  for (const v1::Notice& notice : message.notices()) {
    if (notice.pong() == kReceiptPing) awaiting_receipt_ = false;
  }
  on_message_(message);
}

bool Connection::congested() const { return outgoing_.size() > kCongestedMessages; }

Status Connection::SendFile(uint64_t ticket, int fd) {
  v1::SideMessage message;
  message.set_file(ticket);
  const Status status = daemon_.side->Send(message, fd, kSidePatience);
  if (!status.ok()) Lose(status, {});
  return status;
}

Result<SideChannel::Packet> Connection::Ask(const v1::SideMessage& request) {
  if (const Status sent = daemon_.side->Send(request, -1, kSidePatience); !sent.ok())
    Lose(sent, {});
  if (loss_) return loss_->cause;
  Result<SideChannel::Packet> answer = Receive(kSidePatience);
  if (answer.ok() && !answer->fd.valid())
    answer = ResourceExhaustedError(
        "a file descriptor from the daemon did not arrive; this process may have too many open "
        "files");
  if (!answer.ok()) Fail(answer.status());
  return answer;
}

Result<SideChannel::Packet> Connection::Receive(std::chrono::milliseconds patience) {
  Result<std::optional<SideChannel::Packet>> packet = daemon_.side->Receive(patience);
  if (IsUnavailable(packet.status())) loss_ = {UnavailableError("the daemon is gone"), true};
  if (packet.ok() && *packet && (*packet)->message.has_ended())
    loss_ = {Annotate(FromWire((*packet)->message.ended()), "the daemon ended the session"), false};
  if (loss_) return loss_->cause;
  RETURN_IF_ERROR(packet.status());
  if (!*packet) return DeadlineExceededError("the daemon does not answer");
  return std::move(**packet);
}

void Connection::Lose(const Status& cause, std::chrono::milliseconds patience) {
  while (!loss_ && Receive(patience).ok()) {
  }
  Fail(cause);
}

void Connection::Fail(const Status& cause) {
  if (!loss_) loss_ = {cause, false};
}

}  // namespace tessera
