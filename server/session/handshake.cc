#include "server/session/handshake.h"

#include <unistd.h>

#include <system_error>

#include "absl/strings/str_cat.h"

namespace tessera {
namespace {

constexpr size_t kTokenBytes = 16;

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0)
    throw std::system_error(errno, std::generic_category(), "getentropy");
  return bytes;
}

}  // namespace

Handshake::Handshake(const Device& device, const Uploader& uploader)
    : device_(device), uploader_(uploader) {
  greeting_.set_protocol_version(kProtocolVersion);
  greeting_.set_epoch(std::hash<std::string>()(RandomBytes(sizeof(uint64_t))));
  greeting_.set_device_uuid(device.physical().device_uuid);
  greeting_.set_driver_uuid(device.physical().driver_uuid);
  greeting_.set_device_name(device.physical().name());
  greeting_.mutable_lease_memory()->set_bytes(uploader.leases().bytes);
  greeting_.mutable_lease_memory()->set_type_index(uploader.leases().type_index);
}

Status Handshake::Greet(SideConnection& side, OnHello on_hello) {
  ASSIGN_OR_RETURN(ExportedMemory leases, uploader_.leases().Export(device_.api()));
  greeting_.set_token(RandomBytes(kTokenBytes));
  RETURN_IF_ERROR(side.Greet(greeting_, std::move(leases.fd)));
  by_token_[greeting_.token()] = {&side, std::move(on_hello)};
  return OkStatus();
}

void Handshake::Cancel(const SideConnection& side) {
  absl::erase_if(by_token_, [&side](const auto& greeted) { return greeted.second.first == &side; });
}

void Handshake::OnStream(SessionStream& stream) {
  if (streams_without_hello_ >= kLeaseWords)
    return stream.Finish(ResourceExhaustedError("too many streams have not said hello"));
  ++streams_without_hello_;
  stream.on_message = [this, &stream](const v1::ClientMessage& message) {
    OnFirstMessage(stream, message);
  };
  stream.on_closed = [this, &stream] {
    --streams_without_hello_;
    stream.Finish(OkStatus());
  };
}

void Handshake::OnFirstMessage(SessionStream& stream, const v1::ClientMessage& message) {
  --streams_without_hello_;
  if (message.commands().empty() || !message.commands(0).has_hello())
    return stream.Finish(FailedPreconditionError("a session must begin with hello"));
  const v1::Hello& hello = message.commands(0).hello();
  if (hello.label().size() > kMaxNameBytes)
    return stream.Finish(
        InvalidArgumentError(absl::StrCat("a label has at most ", kMaxNameBytes, " bytes")));
  const auto greeted = by_token_.extract(hello.token());
  if (!greeted)
    return stream.Finish(UnauthenticatedError("the token is unknown, or has been used"));
  greeted.mapped().second(stream, message);
}

}  // namespace tessera
