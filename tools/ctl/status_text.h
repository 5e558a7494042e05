#ifndef TESSERA_TOOLS_CTL_STATUS_TEXT_H_
#define TESSERA_TOOLS_CTL_STATUS_TEXT_H_

#include <string>

#include "tessera/v1/inspector.pb.h"

namespace tessera::ctl {

// With an `earlier` status of the same daemon, also the rates since.
std::string StatusText(const v1::DaemonStatus& status, const v1::DaemonStatus* earlier = nullptr);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_STATUS_TEXT_H_
