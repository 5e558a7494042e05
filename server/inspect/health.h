#ifndef TESSERA_SERVER_INSPECT_HEALTH_H_
#define TESSERA_SERVER_INSPECT_HEALTH_H_

#include "grpc/health/v1/health.grpc.pb.h"
#include "server/inspect/calls.h"

namespace tessera {

// Answers health checks from the loop that serves pages, so to answer at all is to be healthy.
//
// gRPC's own health service would answer for a loop that hangs. It also starts threads that poll
// every connection, so that each message of a session would reach the loop through one of them.
void ServeHealth(grpc::health::v1::Health::AsyncService& service, Calls& calls);

}  // namespace tessera

#endif  // TESSERA_SERVER_INSPECT_HEALTH_H_
