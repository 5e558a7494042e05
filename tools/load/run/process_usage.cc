#include "tools/load/run/process_usage.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace tessera::load {

ProcessUsage ProcessUsage::Of(pid_t pid) {
  const std::string folder = "/proc/" + std::to_string(pid);
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t shared = 0;
  std::ifstream(folder + "/statm") >> mapped >> resident >> shared;
  ProcessUsage usage{.private_bytes = (resident - shared) * getpagesize()};
  std::error_code error;
  for (std::filesystem::directory_iterator fd(folder + "/fd", error); fd != end(fd);
       fd.increment(error))
    ++usage.fds;
  return usage;
}

}  // namespace tessera::load
