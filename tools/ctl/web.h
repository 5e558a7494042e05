#ifndef TESSERA_TOOLS_CTL_WEB_H_
#define TESSERA_TOOLS_CTL_WEB_H_

#include <cstdint>
#include <functional>
#include <string>

#include "tools/inspect/inspector_client.h"

namespace tessera::ctl {

// Serves the live page, whose sources are in web/, on loopback. It changes nothing in the daemon.
// Every path starts with a random token, which only the URL that `announce` gets has.
Status ServeWeb(const DaemonAddress& daemon, uint32_t port,
                const std::function<Status(const std::string& url)>& announce);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_WEB_H_
