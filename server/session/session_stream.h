// The gRPC side of the Residency service. What the messages mean is in session.h.
#ifndef TESSERA_SERVER_SESSION_SESSION_STREAM_H_
#define TESSERA_SERVER_SESSION_SESSION_STREAM_H_

#include <functional>
#include <list>
#include <memory>

#include "server/event_loop.h"
#include "tessera/v1/residency.pb.h"

namespace grpc {
class Service;
class ServerCompletionQueue;
}  // namespace grpc

namespace tessera {

// One client's stream. Nothing here blocks, and one write at most is under way.
class SessionStream {
 public:
  virtual ~SessionStream() = default;

  virtual bool can_write() const = 0;
  virtual void Write(const v1::DaemonMessage& message) = 0;
  // The next message is not taken from the client before this is called.
  virtual void ReadNext() = 0;
  // No callback follows, and the stream must not be used again.
  virtual void Finish(const Status& status) = 0;

  std::function<void(const v1::ClientMessage&)> on_message;
  // The client has closed the stream or is gone. Finish() is still due.
  std::function<void()> on_closed;
};

class ResidencyService {
 public:
  // `on_stream` sets the callbacks of each new stream.
  explicit ResidencyService(std::function<void(SessionStream&)> on_stream);
  ~ResidencyService();

  grpc::Service* service();
  void Start(grpc::ServerCompletionQueue& queue, EventLoop& loop);

 private:
  class Async;
  class Stream;

  void AwaitStream();

  std::function<void(SessionStream&)> on_stream_;
  std::unique_ptr<Async> async_;
  grpc::ServerCompletionQueue* queue_ = nullptr;
  EventLoop* loop_ = nullptr;
  std::list<std::shared_ptr<Stream>> streams_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_SESSION_STREAM_H_
