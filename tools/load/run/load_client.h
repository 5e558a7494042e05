#ifndef TESSERA_TOOLS_LOAD_RUN_LOAD_CLIENT_H_
#define TESSERA_TOOLS_LOAD_RUN_LOAD_CLIENT_H_

#include <cstdint>

#include "tools/load/run/board.h"
#include "tools/load/run/workload.h"

namespace tessera::load {

// The life of one client process: it connects, waits for the start, and follows its camera through
// the public API until the run is over.
Status RunClient(const Workload& workload, const Board& board, uint32_t index);

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_LOAD_CLIENT_H_
