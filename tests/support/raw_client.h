#ifndef TESSERA_TESTS_SUPPORT_RAW_CLIENT_H_
#define TESSERA_TESTS_SUPPORT_RAW_CLIENT_H_

#include <functional>
#include <memory>
#include <string>

#include "common/format/page_key.h"
#include "common/ipc/side_channel.h"

namespace tessera::test {

// Speaks the protocol by hand, to say what libtessera never would. Throws if it cannot connect.
class RawClient {
 public:
  // Takes the greeting and opens the stream, but says nothing on it.
  explicit RawClient(const std::string& dir);
  ~RawClient();

  const v1::Greeting& greeting() const { return greeting_; }
  const SideChannel& side() const { return *side_; }

  // A Command in protobuf's text format.
  bool Send(const std::string& command);
  bool Send(const v1::ClientMessage& message);
  void Hello(const std::string& token);
  // As texture 1. The header is read from `header_path`.
  void OpenFile(int fd, const std::string& header_path);
  void OpenFile(const std::string& path);
  // The first `count` pages of mip 0, 32 to a row.
  bool ChangeView(uint32_t texture, uint32_t count, bool want);

  // Reads until a message satisfies `found`, and returns it. Throws if the stream ends first.
  v1::DaemonMessage ReadUntil(const std::function<bool(const v1::DaemonMessage&)>& found);
  // Reads to the end of the stream, and returns its status.
  Status Finish();

 private:
  struct Call;

  std::unique_ptr<SideChannel> side_;
  v1::Greeting greeting_;
  std::unique_ptr<Call> call_;
};

// Creates texture 2: 1024 x 1024 RGBA8 in pages of 32.
inline constexpr const char* kCreateTexture =
    "create_texture { texture: 2 layout { width: 1024 height: 1024 page_size: 32 border: 4 layers "
    "{ format: 1 } } }";

}  // namespace tessera::test

#endif  // TESSERA_TESTS_SUPPORT_RAW_CLIENT_H_
