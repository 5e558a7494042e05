#ifndef TESSERA_TOOLS_CTL_TOP_H_
#define TESSERA_TOOLS_CTL_TOP_H_

#include <cstdint>

#include "tools/inspect/inspector_client.h"

namespace tessera::ctl {

struct TopOptions {
  double interval_seconds = 1;
  uint32_t count = 0;  // Of screens. 0 is until the user stops it.
  bool json = false;
};

// On a terminal it redraws one screen, and outlasts restarts of the daemon. Elsewhere it prints one
// after the other.
Status Top(const DaemonAddress& daemon, const TopOptions& options);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_TOP_H_
