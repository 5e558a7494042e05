#ifndef TESSERA_SERVER_INSPECT_INSPECTOR_H_
#define TESSERA_SERVER_INSPECT_INSPECTOR_H_

#include <functional>
#include <memory>

#include "server/session/client_table.h"

namespace grpc {
class Service;
class ServerCompletionQueue;
}  // namespace grpc

namespace tessera {

// What the Inspector service looks at and tunes.
struct Inspected {
  Config& config;
  Core& core;
  Catalog& catalog;
  ClientTable& clients;
  const Uploader& uploader;
  const PhysicalDevice& device;
  std::function<uint64_t()> staging_bytes;
  Clock::time_point started;
};

// The Inspector and health services, on the loop's thread. It must outlive the loop's Shutdown().
class Inspector {
 public:
  Inspector();
  ~Inspector();

  grpc::Service* service();
  grpc::Service* health_service();
  void Start(grpc::ServerCompletionQueue& queue, EventLoop& loop, Inspected inspected);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_INSPECT_INSPECTOR_H_
