#ifndef TESSERA_TESTS_SUPPORT_DAEMON_H_
#define TESSERA_TESTS_SUPPORT_DAEMON_H_

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/programs.h"
#include "tools/inspect/inspector_client.h"

namespace tessera::test {

// A test's own daemon, under the validation layer. When it goes, it is stopped by SIGTERM, and the
// test fails unless it exits cleanly. If the test has failed, its log is printed.
class Daemon {
 public:
  enum class Kind : uint8_t { kReal, kFaulty };

  explicit Daemon(std::vector<std::string> options, Kind kind = Kind::kReal);
  ~Daemon();

  DaemonAddress address() const { return {dir_ / "run"}; }
  // For programs that are to use it, and to be validated too.
  std::vector<std::string> environment() const {
    return {"TESSERA_DIR=" + address().dir, "TESSERA_VALIDATE=1"};
  }

  v1::DaemonStatus status() const;
  const InspectorClient& inspector() const { return inspector_; }
  Status SetBudget(uint64_t bytes) const;
  std::string log() const { return program_->err(); }
  Subprocess& process() { return program_->process(); }

  void Kill();
  // After Kill(), or its own end.
  void Restart();
  Outcome AwaitExit();

 private:
  TempDir dir_;
  std::vector<std::string> arguments_;
  std::optional<Program> program_;
  InspectorClient inspector_;
  bool running_ = false;
};

// Polls until the condition holds. The limit is only there to end a test that hangs.
bool Eventually(const std::function<bool()>& condition,
                std::chrono::seconds limit = std::chrono::seconds(60));

}  // namespace tessera::test

#endif  // TESSERA_TESTS_SUPPORT_DAEMON_H_
