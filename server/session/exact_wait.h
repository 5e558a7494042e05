#ifndef TESSERA_SERVER_SESSION_EXACT_WAIT_H_
#define TESSERA_SERVER_SESSION_EXACT_WAIT_H_

#include <string>

#include "server/session/client_table.h"

namespace tessera {

// Completes "The exact frame ...", with the names of those in its way.
std::string DescribeWait(ClientId client, const ExactWait& wait, const Core& core, Catalog& catalog,
                         const ClientTable& clients);

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_EXACT_WAIT_H_
