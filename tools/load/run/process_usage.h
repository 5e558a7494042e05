#ifndef TESSERA_TOOLS_LOAD_RUN_PROCESS_USAGE_H_
#define TESSERA_TOOLS_LOAD_RUN_PROCESS_USAGE_H_

#include <sys/types.h>

#include <cstdint>

namespace tessera::load {

// What /proc tells of a process; zeros if it tells nothing.
struct ProcessUsage {
  static ProcessUsage Of(pid_t pid);

  uint64_t private_bytes = 0;  // Resident, without files and shared memory.
  uint64_t fds = 0;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_PROCESS_USAGE_H_
