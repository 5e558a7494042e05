#ifndef TESSERA_TESTS_TOOLS_LOAD_RUN_FIXTURE_H_
#define TESSERA_TESTS_TOOLS_LOAD_RUN_FIXTURE_H_

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "tests/support/daemon.h"
#include "tests/support/status.h"

namespace tessera::test {

using Json = nlohmann::json;

// Small pages keep these tests quick.
inline std::vector<std::string> Arguments(const std::string& options) {
  return absl::StrSplit("tessera-load run --page-size 32 " + options, ' ', absl::SkipEmpty());
}

class LoadRun : public testing::Test {
 protected:
  std::vector<std::string> Environment(const Daemon* daemon) const {
    return {"TMPDIR=" + scratch_.path(),
            "TESSERA_DIR=" + (daemon != nullptr ? daemon->address().dir : dir_ / "nothing")};
  }

  // Without a daemon, it has to start its own.
  Outcome Try(const std::string& options, const Daemon* daemon = nullptr) const {
    Outcome outcome = RunProgram(Arguments(options), Environment(daemon));
    EXPECT_TRUE(std::filesystem::is_empty(scratch_.path())) << "files were left behind";
    return outcome;
  }

  Json Report(const std::string& options, const Daemon* daemon = nullptr) const {
    const Outcome outcome = Try("--json " + options, daemon);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return Json::parse(outcome.out);
  }

  TempDir dir_;
  TempDir scratch_;
};

}  // namespace tessera::test

#endif  // TESSERA_TESTS_TOOLS_LOAD_RUN_FIXTURE_H_
