#include "tests/support/raw_client.h"

#include <google/protobuf/text_format.h>
#include <grpcpp/create_channel_posix.h>

#include "common/format/page_file_reader.h"
#include "common/format/rank.h"
#include "common/ipc/daemon_dir.h"
#include "tessera/v1/residency.grpc.pb.h"
#include "tests/support/must.h"

namespace tessera::test {

struct RawClient::Call {
  std::unique_ptr<v1::Residency::Stub> stub;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientReaderWriter<v1::ClientMessage, v1::DaemonMessage>> stream;
};

RawClient::RawClient(const std::string& dir) : call_(std::make_unique<Call>()) {
  const DaemonDir folder = Must(DaemonDir::Open(dir));
  side_ = std::make_unique<SideChannel>(Must(folder.Connect(DaemonDir::Socket::kSide)));
  const v1::SideMessage first = Must(side_->Receive(kPatience)).value().message;
  if (first.has_ended()) throw std::runtime_error(first.ended().message());
  greeting_ = first.greeting();
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  call_->stub = v1::Residency::NewStub(grpc::CreateCustomInsecureChannelFromFd(
      "tesserad", Must(folder.Connect(DaemonDir::Socket::kGrpc)).Release(), arguments));
  call_->context.set_deadline(std::chrono::system_clock::now() + kPatience);
  call_->stream = call_->stub->Session(&call_->context);
}

RawClient::~RawClient() { call_->context.TryCancel(); }

bool RawClient::Send(const std::string& command) {
  v1::ClientMessage message;
  if (!google::protobuf::TextFormat::ParseFromString(command, message.add_commands()))
    throw std::runtime_error("not a command: " + command);
  return Send(message);
}

bool RawClient::Send(const v1::ClientMessage& message) { return call_->stream->Write(message); }

void RawClient::Hello(const std::string& token) {
  v1::ClientMessage message;
  v1::Hello& hello = *message.add_commands()->mutable_hello();
  hello.set_token(token);
  hello.set_label("raw");
  Send(message);
}

void RawClient::OpenFile(int fd, const std::string& header_path) {
  v1::SideMessage offer;
  offer.set_file(7);
  if (!Must(side_->Send(offer, fd))) throw std::runtime_error("the side socket is full");
  const std::vector<std::byte> header =
      Must(PageFileReader::Open(header_path)).header().Serialize();
  v1::ClientMessage message;
  v1::OpenFile& open = *message.add_commands()->mutable_open_file();
  open.set_first_texture(1);
  open.set_ticket(7);
  open.set_header(header.data(), header.size());
  Send(message);
}

void RawClient::OpenFile(const std::string& path) {
  OpenFile(Must(OpenForReading(path)).get(), path);
}

bool RawClient::ChangeView(uint32_t texture, uint32_t count, bool want) {
  v1::ClientMessage message;
  v1::ChangeView& change = *message.add_commands()->mutable_change_view();
  for (uint32_t i = 0; i < count; ++i)
    (want ? change.mutable_wanted() : change.mutable_dropped())
        ->Add(PageKey(texture, 0, i % 32, i / 32).bits());
  if (want) change.mutable_ranks()->assign(count, MakeRank(0, 4));
  return Send(message);
}

v1::DaemonMessage RawClient::ReadUntil(const std::function<bool(const v1::DaemonMessage&)>& found) {
  for (v1::DaemonMessage message; call_->stream->Read(&message);) {
    if (found(message)) return message;
  }
  throw std::runtime_error("the stream ended: " + Finish().message());
}

Status RawClient::Finish() {
  for (v1::DaemonMessage message; call_->stream->Read(&message);) {
  }
  const grpc::Status status = call_->stream->Finish();
  return {static_cast<ErrorCode>(status.error_code()), status.error_message()};
}

}  // namespace tessera::test
