// Runs the built programs as a user would.
#ifndef TESSERA_TESTS_SUPPORT_PROGRAMS_H_
#define TESSERA_TESTS_SUPPORT_PROGRAMS_H_

#include <optional>
#include <string>
#include <vector>

#include "common/base/subprocess.h"
#include "tests/support/files.h"

namespace tessera::test {

struct Outcome {
  int exit_code = -1;
  std::string out;
  std::string err;
};

// A running program whose output is kept. A first argument that names one of Tessera's programs is
// taken from the build.
class Program {
 public:
  explicit Program(std::vector<std::string> arguments,
                   const std::vector<std::string>& environment = {});

  Subprocess& process() { return *process_; }
  std::string out() const { return ReadFile(logs_ / "out"); }
  std::string err() const { return ReadFile(logs_ / "err"); }
  Outcome Finish();

 private:
  TempDir logs_;
  std::optional<Subprocess> process_;
};

Outcome RunProgram(const std::vector<std::string>& arguments,
                   const std::vector<std::string>& environment = {});

}  // namespace tessera::test

#endif  // TESSERA_TESTS_SUPPORT_PROGRAMS_H_
