#ifndef TESSERA_TOOLS_LOAD_SIMULATE_COMMAND_H_
#define TESSERA_TOOLS_LOAD_SIMULATE_COMMAND_H_

#include <cstdint>
#include <string>

#include "common/base/command_line.h"
#include "common/base/status.h"
#include "tools/load/simulator.h"

namespace tessera {

// `tessera-load simulate`: its options and its report.
class SimulateCommand {
 public:
  explicit SimulateCommand(Command parent);
  SimulateCommand(const SimulateCommand&) = delete;

  bool chosen() const { return command_.chosen(); }
  Status Run();

 private:
  std::string path_;
  uint32_t slots_ = 0;
  SimulationOptions options_;
  bool json_ = false;
  Command command_;
  Command::Option budget_option_;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_LOAD_SIMULATE_COMMAND_H_
