#ifndef TESSERA_CLIENT_RUNTIME_WIRE_GRPC_STREAM_H_
#define TESSERA_CLIENT_RUNTIME_WIRE_GRPC_STREAM_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/runtime/private_fd.h"
#include "client/runtime/wire/command_writer.h"

struct nghttp2_session;

namespace tessera {

// The Session call, as gRPC over HTTP/2 on a connected socket. It never blocks. The gRPC library
// is not used here: it has global state and threads, aborts on errors and does not survive a fork.
class GrpcStream {
 public:
  // Messages are taken from `commands` only when they can be sent.
  static Result<std::unique_ptr<GrpcStream>> Start(PrivateFd socket, CommandWriter& commands);
  ~GrpcStream();

  int fd() const { return socket_.get(); }
  bool waits_to_write() const { return !unsent_.empty(); }

  // Both fail once the call is over. Without `take_commands`, only what has been begun is sent.
  Status Write(bool take_commands);
  Status Read();
  // Those that have arrived whole.
  Result<std::vector<DaemonMessage>> TakeMessages();

 private:
  struct Callbacks;

  GrpcStream(PrivateFd socket, CommandWriter& commands)
      : socket_(std::move(socket)), commands_(commands) {}
  size_t NextBytes(std::span<uint8_t> into);
  Status Broken() const;

  const PrivateFd socket_;
  CommandWriter& commands_;
  nghttp2_session* session_ = nullptr;
  int32_t stream_id_ = 0;
  bool takes_commands_ = false;
  bool closed_ = false;
  std::string daemons_reason_;

  std::string message_;  // The one that is being framed, with its prefix.
  size_t message_taken_ = 0;
  std::string unsent_;
  std::vector<uint8_t> read_buffer_;
  std::string received_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_WIRE_GRPC_STREAM_H_
