#ifndef TESSERA_TOOLS_INSPECT_INSPECTOR_CLIENT_H_
#define TESSERA_TOOLS_INSPECT_INSPECTOR_CLIENT_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "tessera/tessera.h"
#include "tessera/v1/inspector.pb.h"

namespace grpc {
class Channel;
}

namespace tessera {

// A connection to a daemon's Inspector service.
class InspectorClient {
 public:
  // Unavailable if no daemon runs there.
  static absl::StatusOr<InspectorClient> Connect(const DaemonAddress& daemon);

  absl::StatusOr<v1::DaemonStatus> GetStatus() const;
  absl::StatusOr<v1::DaemonStatus> Set(const v1::Settings& settings) const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_INSPECT_INSPECTOR_CLIENT_H_
