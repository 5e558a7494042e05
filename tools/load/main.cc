#include "common/base/command_line.h"
#include "tools/load/bench/bench_command.h"
#include "tools/load/run/run_command.h"
#include "tools/load/simulate_command.h"

int main(int argc, char** argv) {
  tessera::CommandLine command_line("tessera-load",
                                    "Puts Tessera under load and reports how it fares.");
  tessera::RunCommand run(command_line.root());
  tessera::SimulateCommand simulate(command_line.root());
  tessera::BenchCommand bench(command_line.root());
  return command_line.Run(argc, argv, [&] {
    if (run.chosen()) return run.Run();
    if (bench.chosen()) return bench.Run();
    return simulate.Run();
  });
}
