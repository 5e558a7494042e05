#ifndef TESSERA_TOOLS_INSPECT_INSPECTOR_CLIENT_H_
#define TESSERA_TOOLS_INSPECT_INSPECTOR_CLIENT_H_

#include <functional>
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
  // Unavailable if no daemon runs there. In a folder with one for each GPU, finds the only one.
  static absl::StatusOr<InspectorClient> Connect(const DaemonAddress& daemon);

  absl::StatusOr<v1::DaemonStatus> GetStatus() const;
  absl::StatusOr<v1::DaemonStatus> Set(const v1::Settings& settings) const;

  // These two fetch every part.
  absl::StatusOr<v1::TextureList> ListTextures() const;
  absl::StatusOr<v1::PageList> ListPages(uint32_t texture) const;
  absl::StatusOr<v1::SlotList> ListSlots(uint32_t part) const;
  absl::StatusOr<v1::Explanation> Explain(uint32_t texture, double u, double v) const;

  // Passes on batches until `on_batch` fails or `stop` gives true, which another thread polls.
  absl::Status Watch(const v1::WatchRequest& request,
                     const std::function<absl::Status(const v1::EventBatch&)>& on_batch,
                     const std::function<bool()>& stop) const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_INSPECT_INSPECTOR_CLIENT_H_
