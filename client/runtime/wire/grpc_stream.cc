#include "client/runtime/wire/grpc_stream.h"

#include <arpa/inet.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "client/runtime/wire/decode.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace tessera {
namespace {

constexpr size_t kPrefixBytes = 5;  // A flag for compression, and the length.
constexpr int32_t kReceiveWindow = 4 << 20;
constexpr size_t kBytesAtOnce = 128 << 10;

nghttp2_nv Header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::string_view Text(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

Status Http2Error(int64_t code) {
  return InternalError(std::string("HTTP/2: ") + nghttp2_strerror(static_cast<int>(code)));
}

}  // namespace

struct GrpcStream::Callbacks {
  static GrpcStream& Self(void* self) { return *static_cast<GrpcStream*>(self); }

  static ssize_t Fill(nghttp2_session* /*session*/, int32_t /*stream*/, uint8_t* bytes, size_t size,
                      uint32_t* /*flags*/, nghttp2_data_source* /*source*/, void* self) {
    const size_t count = Self(self).NextBytes({bytes, size});
    return count == 0 ? ssize_t{NGHTTP2_ERR_DEFERRED} : static_cast<ssize_t>(count);
  }
  static int OnData(nghttp2_session* /*session*/, uint8_t /*flags*/, int32_t /*stream*/,
                    const uint8_t* bytes, size_t size, void* self) {
    Self(self).received_ += Text(bytes, size);
    return 0;
  }
  // The trailers end the call, even though this side of the stream is still open.
  static int OnHeader(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                      const uint8_t* name, size_t name_size, const uint8_t* value,
                      size_t value_size, uint8_t /*flags*/, void* self) {
    if (Text(name, name_size) == "grpc-status") Self(self).closed_ = true;
    if (Text(name, name_size) == "grpc-message")
      Self(self).daemons_reason_ = Text(value, value_size);
    return 0;
  }
  static int OnClose(nghttp2_session* /*session*/, int32_t /*stream*/, uint32_t /*error*/,
                     void* self) {
    Self(self).closed_ = true;
    return 0;
  }
};

Result<std::unique_ptr<GrpcStream>> GrpcStream::Start(PrivateFd socket, CommandWriter& commands) {
  std::unique_ptr<GrpcStream> stream(new GrpcStream(std::move(socket), commands));
  nghttp2_session_callbacks* callbacks = nullptr;
  if (const int error = nghttp2_session_callbacks_new(&callbacks)) return Http2Error(error);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::OnData);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::OnHeader);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::OnClose);
  int error = nghttp2_session_client_new(&stream->session_, callbacks, stream.get());
  nghttp2_session_callbacks_del(callbacks);

  const std::array<nghttp2_settings_entry, 2> settings = {
      {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kReceiveWindow},
       {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, kBytesAtOnce}}};
  if (error == 0)
    error = nghttp2_submit_settings(stream->session_, NGHTTP2_FLAG_NONE, settings.data(),
                                    settings.size());
  if (error == 0)
    error = nghttp2_session_set_local_window_size(stream->session_, NGHTTP2_FLAG_NONE, 0,
                                                  kReceiveWindow);
  if (error != 0) return Http2Error(error);

  const std::array headers = {Header(":method", "POST"),
                              Header(":scheme", "http"),
                              Header(":path", "/tessera.v1.Residency/Session"),
                              Header(":authority", "tesserad"),
                              Header("te", "trailers"),
                              Header("content-type", "application/grpc")};
  const nghttp2_data_provider provider{.read_callback = Callbacks::Fill};
  stream->stream_id_ = nghttp2_submit_request(stream->session_, nullptr, headers.data(),
                                              headers.size(), &provider, nullptr);
  if (stream->stream_id_ < 0) return Http2Error(stream->stream_id_);
  stream->read_buffer_.resize(kBytesAtOnce);
  return stream;
}

GrpcStream::~GrpcStream() { nghttp2_session_del(session_); }

size_t GrpcStream::NextBytes(std::span<uint8_t> into) {
  if (message_taken_ == message_.size() && takes_commands_ && !commands_.empty()) {
    message_ = commands_.TakeMessage();
    const uint32_t length = htonl(message_.size());
    message_.insert(0, kPrefixBytes, '\0');
    std::memcpy(&message_[1], &length, sizeof length);
    message_taken_ = 0;
  }
  const size_t count =
      message_.copy(reinterpret_cast<char*>(into.data()), into.size(), message_taken_);
  message_taken_ += count;
  return count;
}

Status GrpcStream::Broken() const {
  return UnavailableError(daemons_reason_.empty() ? "the stream to the daemon broke"
                                                  : Printable(daemons_reason_));
}

Status GrpcStream::Write(bool take_commands) {
  takes_commands_ = take_commands;
  // This fails only if the stream is not waiting for data.
  if (take_commands) nghttp2_session_resume_data(session_, stream_id_);
  while (true) {
    while (unsent_.size() < kBytesAtOnce) {
      const uint8_t* bytes = nullptr;
      const ssize_t count = nghttp2_session_mem_send(session_, &bytes);
      if (count < 0) return Http2Error(count);
      if (count == 0) break;
      unsent_ += Text(bytes, count);
    }
    if (unsent_.empty()) return OkStatus();
    const ssize_t sent = send(fd(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0) return errno == EAGAIN ? OkStatus() : Broken();
    unsent_.erase(0, sent);
  }
}

Status GrpcStream::Read() {
  const ssize_t count = recv(fd(), read_buffer_.data(), read_buffer_.size(), MSG_DONTWAIT);
  if (count <= 0) return count < 0 && errno == EAGAIN ? OkStatus() : Broken();
  if (const ssize_t taken = nghttp2_session_mem_recv(session_, read_buffer_.data(), count);
      taken < 0)
    return Http2Error(taken);
  return closed_ ? Broken() : OkStatus();
}

Result<std::vector<DaemonMessage>> GrpcStream::TakeMessages() {
  std::vector<DaemonMessage> messages;
  std::string_view rest = received_;
  while (rest.size() >= kPrefixBytes) {
    uint32_t length = 0;
    std::memcpy(&length, &rest[1], sizeof length);
    length = ntohl(length);
    if (rest.size() - kPrefixBytes < length) break;
    ASSIGN_OR_RETURN(DaemonMessage message, DecodeDaemonMessage(rest.substr(kPrefixBytes, length)));
    messages.push_back(std::move(message));
    rest.remove_prefix(kPrefixBytes + length);
  }
  received_.erase(0, received_.size() - rest.size());
  return messages;
}

}  // namespace tessera
