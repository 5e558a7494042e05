#include "common/command_line.h"
#include "tools/load/simulate_command.h"

int main(int argc, char** argv) {
  tessera::CommandLine command_line("tessera-load",
                                    "Puts Tessera under load and reports how it fares.");
  tessera::SimulateCommand simulate(command_line.root());
  return command_line.Run(argc, argv, [&] { return simulate.Run(); });
}
