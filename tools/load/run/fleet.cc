#include "tools/load/run/fleet.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "tools/load/run/load_client.h"

namespace tessera::load {
namespace {

constexpr const char* kNumberVariable = "TESSERA_LOAD_CLIENT";
constexpr const char* kFolderVariable = "TESSERA_LOAD_FOLDER";
constexpr std::chrono::seconds kPatience(60);

}  // namespace

bool Fleet::IsMember() { return std::getenv(kNumberVariable) != nullptr; }

Status Fleet::RunMember(Workload workload) {
  // A frozen client would not act on SIGTERM.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  uint32_t index = 0;
  const char* folder = std::getenv(kFolderVariable);
  if (!absl::SimpleAtoi(absl::NullSafeStringView(std::getenv(kNumberVariable)), &index) ||
      index >= workload.roles().size() || folder == nullptr)
    return InvalidArgumentError(absl::StrCat(kNumberVariable, " is not for users to set"));
  ASSIGN_OR_RETURN(const Board board, Board::Map(UniqueFd(STDIN_FILENO), workload.roles().size(),
                                                 workload.page_count()));
  workload.SetFolder(folder);
  const Status status = RunClient(workload, board, index);
  // The run reports it, once.
  auto& failure = board.clients()[index].failure;
  status.message().copy(failure.data(), failure.size() - 1);
  return OkStatus();
}

Fleet::Fleet(const Board& board, std::string daemon_dir, std::string folder)
    : board_(board),
      daemon_dir_(std::move(daemon_dir)),
      folder_(std::move(folder)),
      processes_(board.clients().size()) {
  std::ifstream own("/proc/self/cmdline");
  for (std::string argument; std::getline(own, argument, '\0');) arguments_.push_back(argument);
  arguments_.at(0) = std::filesystem::read_symlink("/proc/self/exe");
}

Status Fleet::Start(uint32_t client) {
  board_.clients()[client].killed_itself = false;
  ASSIGN_OR_RETURN(
      processes_[client],
      Subprocess::Start(arguments_, {.input_fd = board_.fd(),
                                     .output_fd = STDERR_FILENO,
                                     .environment = {absl::StrCat(kNumberVariable, "=", client),
                                                     absl::StrCat(kFolderVariable, "=", folder_),
                                                     "TESSERA_DIR=" + daemon_dir_}}));
  return OkStatus();
}

Status Fleet::FailureOf(uint32_t client, int exit_code) const {
  const char* cause = board_.clients()[client].failure.data();
  if (*cause != '\0') return InternalError(absl::StrCat("client ", client, ": ", cause));
  if (exit_code == 0 && board_.phase() == Phase::kOver) return OkStatus();
  return InternalError(absl::StrCat("client ", client, " ended with exit code ", exit_code));
}

Status Fleet::Check() {
  for (uint32_t client = 0; client < size(); ++client) {
    if (!running(client)) continue;
    const std::optional<int> exit_code = processes_[client]->WaitFor({});
    if (!exit_code) continue;
    if (!board_.clients()[client].killed_itself) return FailureOf(client, *exit_code);
    Kill(client);
  }
  return OkStatus();
}

Status Fleet::AwaitExits() {
  for (uint32_t client = 0; client < size(); ++client) {
    const std::optional<int> exit_code = processes_[client]->WaitFor(kPatience);
    if (!exit_code) return DeadlineExceededError(absl::StrCat("client ", client, " hangs"));
    RETURN_IF_ERROR(FailureOf(client, *exit_code));
  }
  return OkStatus();
}

}  // namespace tessera::load
