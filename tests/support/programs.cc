#include "tests/support/programs.h"

#include <fcntl.h>

#include <filesystem>
#include <stdexcept>

#include "common/base/file.h"

namespace tessera::test {

Program::Program(std::vector<std::string> arguments, const std::vector<std::string>& environment) {
  const std::string built = TESSERA_BINARY_DIR "/bin/" + arguments[0];
  if (std::filesystem::exists(built)) arguments[0] = built;
  const UniqueFd out_file(open((logs_ / "out").c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
  const UniqueFd err_file(open((logs_ / "err").c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
  Result<Subprocess> started = Subprocess::Start(
      arguments,
      {.output_fd = out_file.get(), .error_fd = err_file.get(), .environment = environment});
  if (!started.ok()) throw std::runtime_error(started.status().message());
  process_ = *std::move(started);
}

Outcome Program::Finish() {
  const int exit_code = process_->Wait();
  return {exit_code, out(), err()};
}

Outcome RunProgram(const std::vector<std::string>& arguments,
                   const std::vector<std::string>& environment) {
  return Program(arguments, environment).Finish();
}

}  // namespace tessera::test
