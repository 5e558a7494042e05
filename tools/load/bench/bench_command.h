#ifndef TESSERA_TOOLS_LOAD_BENCH_BENCH_COMMAND_H_
#define TESSERA_TOOLS_LOAD_BENCH_BENCH_COMMAND_H_

#include "common/base/command_line.h"
#include "common/base/status.h"
#include "tools/load/bench/cases.h"

namespace tessera {

// `tessera-load bench`: its options and its report.
class BenchCommand {
 public:
  explicit BenchCommand(Command parent);
  BenchCommand(const BenchCommand&) = delete;

  bool chosen() const { return command_.chosen(); }
  Status Run();

 private:
  Command command_;
  bench::Options options_;
  bool json_ = false;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_LOAD_BENCH_BENCH_COMMAND_H_
