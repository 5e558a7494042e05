#ifndef TESSERA_SERVER_SELF_TEST_H_
#define TESSERA_SERVER_SELF_TEST_H_

#include "common/base/status.h"
#include "server/config/config.h"

namespace tessera {

// Proves on the running driver what Vulkan does not promise: that other processes sample an atlas
// rightly while other slots of it are being written. Prints each step, and fails with what is
// missing.
Status RunSelfTest(const Config& config);

}  // namespace tessera

#endif  // TESSERA_SERVER_SELF_TEST_H_
