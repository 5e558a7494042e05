#ifndef TESSERA_TOOLS_LOAD_RUN_SUPERVISOR_H_
#define TESSERA_TOOLS_LOAD_RUN_SUPERVISOR_H_

#include "tools/load/run/workload.h"

namespace tessera::load {

// Makes the textures, finds or starts the daemon, takes the clients through the run, and prints the
// report. It then fails if a page was wrong, a frame falsely exact or a client stuck.
Status Supervise(Workload workload);

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_SUPERVISOR_H_
