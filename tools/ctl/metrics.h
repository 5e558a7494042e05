#ifndef TESSERA_TOOLS_CTL_METRICS_H_
#define TESSERA_TOOLS_CTL_METRICS_H_

#include <cstdint>
#include <functional>
#include <string>

#include "tools/inspect/inspector_client.h"

namespace tessera::ctl {

// In Prometheus's text format. Clients of one label are counted together.
std::string MetricsText(const v1::DaemonStatus& status);

// Asks the daemon at each scrape of /metrics. While none runs, the scrape fails.
Status ServeMetrics(const DaemonAddress& daemon, const std::string& address, uint32_t port,
                    const std::function<Status(const std::string& url)>& announce);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_METRICS_H_
