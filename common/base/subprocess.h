#ifndef TESSERA_COMMON_BASE_SUBPROCESS_H_
#define TESSERA_COMMON_BASE_SUBPROCESS_H_

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"

namespace tessera {

// A child process. It is killed when this object goes, and gets SIGTERM if the thread that started
// it ends first.
class Subprocess {
 public:
  struct Options {
    int input_fd = -1;  // -1 inherits.
    int output_fd = -1;
    int error_fd = -1;
    std::vector<std::string> environment;  // "NAME=value", over the inherited one.
  };

  // arguments[0] is looked up on PATH unless it has a slash.
  static Result<Subprocess> Start(const std::vector<std::string>& arguments,
                                  const Options& options);
  static Result<Subprocess> Start(const std::vector<std::string>& arguments);

  Subprocess(Subprocess&& other) noexcept
      : pid_(std::exchange(other.pid_, 0)), exit_code_(other.exit_code_) {}
  Subprocess& operator=(Subprocess&& other) noexcept {
    std::swap(pid_, other.pid_);
    std::swap(exit_code_, other.exit_code_);
    return *this;
  }
  ~Subprocess();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;

  // The exit code, or 128 plus the signal that ended it.
  int Wait();
  std::optional<int> WaitFor(std::chrono::milliseconds limit);

 private:
  explicit Subprocess(pid_t pid) : pid_(pid) {}
  void Reap(int flags);

  pid_t pid_;
  std::optional<int> exit_code_;
};

// The path of one of Tessera's programs: in the bin/ beside libtessera's folder, or beside the
// running program, or else just `name`.
std::string SiblingProgram(const std::string& name);

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_SUBPROCESS_H_
