#include "client/images/run_baker.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "common/base/ascii.h"
#include "common/base/file.h"
#include "common/base/subprocess.h"
#include "fmt/format.h"

namespace tessera {
namespace {

constexpr std::chrono::milliseconds kPollTime(20);
constexpr off_t kMaxComplaintBytes = 4096;

// A host that ignores SIGCHLD, or waits for any child, takes the exit code away.
bool WasReapedByHost(const Subprocess& process) {
  siginfo_t info{};
  return waitid(P_PID, process.pid(), &info, WEXITED | WNOHANG | WNOWAIT) != 0 && errno == ECHILD;
}

std::string LastLine(int fd) {
  const off_t end = std::max<off_t>(lseek(fd, 0, SEEK_END), 0);
  std::string text(std::min(end, kMaxComplaintBytes), '\0');
  if (!ReadAt(fd, end - text.size(), std::as_writable_bytes(std::span(text))).ok()) return "";
  text = Trimmed(text);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

Status RunBaker(const std::vector<std::string>& images, const std::vector<std::string>& options,
                const std::string& output, Clock::time_point deadline) {
  const char* named = std::getenv("TESSERA_BAKE");
  std::vector<std::string> arguments = {
      named != nullptr && named[0] != 0 ? named : SiblingProgram("tessera-bake"), "--quiet", "-o",
      output};
  arguments.insert(arguments.end(), options.begin(), options.end());
  arguments.insert(arguments.end(), images.begin(), images.end());

  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  const UniqueFd errors(memfd_create("tessera-bake-errors", MFD_CLOEXEC));
  if (!nothing.valid() || !errors.valid()) return ErrnoError("cannot run tessera-bake");
  const Clock::time_point start = Clock::now();
  Result<Subprocess> baker =
      Subprocess::Start(arguments, {nothing.get(), nothing.get(), errors.get()});
  if (IsNotFound(baker.status())) {
    return FailedPreconditionError(fmt::format(
        "{} is no page file, and an image needs tessera-bake: put it on PATH or name it "
        "in TESSERA_BAKE, or give pixels instead ({})",
        images[0], baker.status().message()));
  }
  RETURN_IF_ERROR(Annotate(baker.status(), images[0]));

  std::optional<int> exit_code;
  for (;;) {
    exit_code = baker->WaitFor(kPollTime);
    if (exit_code || WasReapedByHost(*baker)) break;
    if (const Clock::time_point now = Clock::now(); now >= deadline) {
      return DeadlineExceededError(fmt::format("{}: tessera-bake was stopped after {:.1f} s",
                                               images[0],
                                               std::chrono::duration<double>(now - start).count()));
    }
  }
  if (exit_code.value_or(0) == 0 && access(output.c_str(), F_OK) == 0) return OkStatus();

  constexpr std::string_view kPrefix = "tessera-bake: ";
  const std::string said = LastLine(errors.get());
  if (said.starts_with(kPrefix)) return InvalidArgumentError(said.substr(kPrefix.size()));
  const int code = exit_code.value_or(0);
  const std::string how = code > 128 ? fmt::format("was killed by signal {}", code - 128)
                          : code > 0 ? fmt::format("failed with exit code {}", code)
                                     : "wrote no page file";
  return InternalError(
      fmt::format("{}: tessera-bake {}{}{}", images[0], how, said.empty() ? "" : ": ", said));
}

}  // namespace tessera
