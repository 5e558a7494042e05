#ifndef TESSERA_SERVER_DAEMON_H_
#define TESSERA_SERVER_DAEMON_H_

#include "common/base/status.h"
#include "server/config/config.h"

namespace tessera {

// Serves until SIGTERM or SIGINT. To be called before the process has other threads.
Status RunDaemon(Config config);

}  // namespace tessera

#endif  // TESSERA_SERVER_DAEMON_H_
