#ifndef TESSERA_COMMON_BASE_COMMAND_OUTPUT_H_
#define TESSERA_COMMON_BASE_COMMAND_OUTPUT_H_

#include <string>
#include <vector>

#include "common/base/status.h"

namespace tessera {

struct CommandOutput {
  int exit_code = 0;
  std::string text;
};

// Runs a program to its end, and keeps its standard output.
Result<CommandOutput> RunForOutput(const std::vector<std::string>& arguments);

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_COMMAND_OUTPUT_H_
