#ifndef TESSERA_SERVER_SESSION_HANDSHAKE_H_
#define TESSERA_SERVER_SESSION_HANDSHAKE_H_

#include <functional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "common/vulkan/instance.h"
#include "server/gpu/uploader.h"
#include "server/session/session_stream.h"
#include "server/session/side_connection.h"

namespace tessera {

// Pairs a gRPC stream with a side connection: the greeting has a token, which the stream's hello
// must repeat.
class Handshake {
 public:
  // Takes over the stream, and the rest of its first message.
  using OnHello = std::function<void(SessionStream&, const v1::ClientMessage&)>;

  Handshake(const Device& device, const Uploader& uploader);

  Status Greet(SideConnection& side, OnHello on_hello);
  // Its token is good no longer.
  void Cancel(const SideConnection& side);
  void OnStream(SessionStream& stream);

 private:
  void OnFirstMessage(SessionStream& stream, const v1::ClientMessage& message);

  const Device& device_;
  const Uploader& uploader_;
  v1::Greeting greeting_;
  absl::flat_hash_map<std::string, std::pair<const SideConnection*, OnHello>> by_token_;
  uint32_t streams_without_hello_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_HANDSHAKE_H_
