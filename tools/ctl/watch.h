#ifndef TESSERA_TOOLS_CTL_WATCH_H_
#define TESSERA_TOOLS_CTL_WATCH_H_

#include <functional>
#include <string>
#include <vector>

#include "tools/inspect/inspector_client.h"

namespace tessera::ctl {

struct WatchOptions {
  std::string texture;             // Empty: all.
  std::vector<std::string> kinds;  // Of EventKindNames(). Empty: all.
  bool unsampled = false;
  double seconds = 0;  // 0 is until the user stops it.
};

// "upload-failed" for UPLOAD_FAILED.
const std::vector<std::string>& EventKindNames();
uint64_t MissedEvents(const v1::EventBatch& batch);

Status FollowEvents(const InspectorClient& daemon, const WatchOptions& options,
                    const std::function<Status(const v1::EventBatch&)>& on_batch);

// Prints a line for each event or, as JSON, for each batch.
Status Watch(const InspectorClient& daemon, const WatchOptions& options, bool json);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_WATCH_H_
