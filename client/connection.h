#ifndef TESSERA_CLIENT_CONNECTION_H_
#define TESSERA_CLIENT_CONNECTION_H_

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "common/ipc/event_loop.h"
#include "common/ipc/side_channel.h"
#include "common/vulkan/physical_device.h"
#include "tessera/tessera.h"

namespace tessera {

// A daemon that has greeted us.
struct FoundDaemon {
  std::shared_ptr<SideChannel> side;
  UniqueFd grpc_socket;
  v1::Greeting greeting;
  UniqueFd lease_fd;
};

// Looks in the folder and then in its subfolders for a daemon on one of `devices`, or on any if
// there are none. Unavailable means that no daemon runs there at all.
Result<FoundDaemon> FindDaemon(const DaemonAddress& address,
                               std::span<const PhysicalDevice> devices);
bool RunsOn(const v1::Greeting& greeting, const PhysicalDevice& device);

// One session with the daemon, on the loop's thread.
class Connection {
 public:
  // Why a session is over.
  struct Loss {
    Status cause;
    bool daemon_died;  // Then nothing will rewrite its slots. Otherwise its mappings are void.
  };

  Connection(EventLoop& loop, FoundDaemon daemon, const std::string& label,
             std::function<void(const v1::DaemonMessage&)> on_message);
  ~Connection();

  const v1::Greeting& greeting() const { return daemon_.greeting; }
  UniqueFd TakeLeaseFd() { return std::move(daemon_.lease_fd); }
  const std::shared_ptr<SideChannel>& side() const { return daemon_.side; }

  // Commands go out in order, from the next Flush() on. `bytes` is about the size that it will
  // have.
  v1::Command& Add(size_t bytes = 0);
  // A command to which these drops, or else wants, may be added: the last one, if it can take them.
  v1::ChangeView& AddViewChange(size_t bytes, std::span<const uint64_t> dropped = {});
  void Flush();
  // Whether the daemon is far behind in reading.
  bool congested() const;

  // These wait for the daemon, briefly. If one fails, the session is lost.
  Status SendFile(uint64_t ticket, int fd);
  Result<SideChannel::Packet> Ask(const v1::SideMessage& request);

  // Gives up the session for a cause on this side.
  void Fail(const Status& cause);
  // Set once the session is over. No message is delivered after that.
  const std::optional<Loss>& loss() const { return loss_; }

 private:
  class Stream;

  void OnMessage(const v1::DaemonMessage& message);
  // Learns from the side socket how the session ended.
  void Lose(const Status& cause, std::chrono::milliseconds patience);
  Result<SideChannel::Packet> Receive(std::chrono::milliseconds patience);

  FoundDaemon daemon_;
  std::function<void(const v1::DaemonMessage&)> on_message_;
  std::shared_ptr<Stream> stream_;
  std::deque<v1::ClientMessage> outgoing_;
  size_t last_message_bytes_ = 0;
  Clock::time_point last_write_;
  bool awaiting_receipt_ = false;
  std::optional<Loss> loss_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_CONNECTION_H_
