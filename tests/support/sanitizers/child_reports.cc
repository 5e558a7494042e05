// Linked into every test program. It fails if any process that it starts, however indirectly, makes
// a sanitizer report. Exit codes would not do: tests kill some processes, and expect others to
// fail.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include "tests/support/files.h"

namespace tessera::test {
namespace {

class ChildReports : public testing::Environment {
 public:
  // This process has read its options already, and still reports on standard error.
  void SetUp() override {
    folder_.emplace();
    // Some tests run programs as other users.
    std::filesystem::permissions(folder_->path(),
                                 std::filesystem::perms::all | std::filesystem::perms::sticky_bit);
    for (const char* variable : {"ASAN_OPTIONS", "TSAN_OPTIONS"}) {
      const char* inherited = std::getenv(variable);
      const std::string options = std::string(inherited == nullptr ? "" : inherited) +
                                  ":log_exe_name=1:log_path='" + *folder_ / "report" + "'";
      setenv(variable, options.c_str(), 1);
    }
  }

  void TearDown() override {
    for (const auto& report : std::filesystem::directory_iterator(folder_->path())) {
      ADD_FAILURE() << "A child process left " << report.path().filename() << ":\n"
                    << ReadFile(report.path());
    }
    folder_.reset();
  }

 private:
  std::optional<TempDir> folder_;
};

[[maybe_unused]] const testing::Environment* const kRegistered =
    testing::AddGlobalTestEnvironment(new ChildReports);

}  // namespace
}  // namespace tessera::test
