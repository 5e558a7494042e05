#ifndef TESSERA_TOOLS_CTL_SETTINGS_H_
#define TESSERA_TOOLS_CTL_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "tessera/v1/inspector.pb.h"

namespace tessera::ctl {

// Each weight is "LABEL=NUMBER".
Result<v1::Settings> ParseSettings(std::optional<uint64_t> budget,
                                   const std::vector<std::string>& weights);

// What holds now that the daemon has taken these settings.
std::string DescribeSettings(const v1::Settings& settings, const v1::DaemonStatus& status);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_SETTINGS_H_
