#ifndef TESSERA_SERVER_INSPECT_STATUS_H_
#define TESSERA_SERVER_INSPECT_STATUS_H_

#include <cstdint>
#include <map>
#include <string>

#include "server/inspect/inspector.h"
#include "tessera/v1/inspector.pb.h"

namespace tessera {

// The counts of the clients that have had each label.
class LabelBook {
 public:
  void Add(const std::string& label, const View& client);
  void CopyTo(v1::DaemonStatus& status) const;

 private:
  struct Totals {
    uint64_t hits = 0;
    uint64_t misses = 0;
    Latencies latencies;
  };

  std::map<std::string, Totals> totals_;
};

// `labels` holds the clients that have left.
v1::DaemonStatus StatusOf(const Inspected& daemon, LabelBook labels);

}  // namespace tessera

#endif  // TESSERA_SERVER_INSPECT_STATUS_H_
