#ifndef TESSERA_SERVER_INSPECT_STANDARD_SERVICES_H_
#define TESSERA_SERVER_INSPECT_STANDARD_SERVICES_H_

#include "server/inspect/router.h"

namespace tessera {

// gRPC's health and reflection services, which probes and tools such as grpcurl expect.
void AddStandardServices(Router& router);

}  // namespace tessera

#endif  // TESSERA_SERVER_INSPECT_STANDARD_SERVICES_H_
