#ifndef TESSERA_SERVER_INSPECT_ADVICE_H_
#define TESSERA_SERVER_INSPECT_ADVICE_H_

#include "common/base/status.h"
#include "tessera/v1/inspector.pb.h"

namespace tessera {

// Turns the figures in `status` into its advice. `last_failure` is why a source last failed.
void AddAdvice(const Status& last_failure, v1::DaemonStatus& status);

}  // namespace tessera

#endif  // TESSERA_SERVER_INSPECT_ADVICE_H_
