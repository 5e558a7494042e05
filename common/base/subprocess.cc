#include "common/base/subprocess.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <string_view>

#include "common/base/file.h"
#include "common/base/status.h"

namespace tessera {
namespace {

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> OverInherited(const std::vector<std::string>& overrides) {
  std::vector<std::string> environment = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    if (std::ranges::none_of(overrides,
                             [&](const std::string& own) { return own.starts_with(name); })) {
      environment.emplace_back(text);
    }
  }
  return environment;
}

}  // namespace

Result<Subprocess> Subprocess::Start(const std::vector<std::string>& arguments,
                                     const Options& options) {
  const std::vector<std::string> environment = OverInherited(options.environment);
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("cannot run " + arguments[0]);
  const UniqueFd exec_error(ends[0]);
  UniqueFd child_end(ends[1]);

  const pid_t pid = fork();
  if (pid < 0) return ErrnoError("cannot run " + arguments[0]);
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    if (options.input_fd >= 0) dup2(options.input_fd, STDIN_FILENO);
    if (options.output_fd >= 0) dup2(options.output_fd, STDOUT_FILENO);
    if (options.error_fd >= 0) dup2(options.error_fd, STDERR_FILENO);
    execvpe(argv[0], argv.data(), envp.data());
    const int error = errno;
    _exit(write(child_end.get(), &error, sizeof error) < 0 ? 126 : 127);
  }
  Subprocess process(pid);
  child_end = UniqueFd();
  if (int error = 0; TEMP_FAILURE_RETRY(read(exec_error.get(), &error, sizeof error)) > 0) {
    return ErrnoError(error, "cannot run " + arguments[0]);
  }
  return process;
}

Result<Subprocess> Subprocess::Start(const std::vector<std::string>& arguments) {
  return Start(arguments, Options());
}

Subprocess::~Subprocess() {
  if (pid_ == 0) return;
  Signal(SIGKILL);
  Wait();
}

void Subprocess::Signal(int signal) const {
  if (pid_ != 0 && !exit_code_) kill(pid_, signal);
}

void Subprocess::Reap(int flags) {
  if (int status = 0; !exit_code_ && TEMP_FAILURE_RETRY(waitpid(pid_, &status, flags)) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
}

int Subprocess::Wait() {
  Reap(0);
  return exit_code_.value_or(-1);
}

std::optional<int> Subprocess::WaitFor(std::chrono::milliseconds limit) {
  if (exit_code_) return exit_code_;
  const UniqueFd handle(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  pollfd ended{.fd = handle.get(), .events = POLLIN};
  poll(&ended, 1, static_cast<int>(limit.count()));
  Reap(WNOHANG);
  return exit_code_;
}

std::string SiblingProgram(const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code error;
  std::vector<fs::path> folders;
  if (Dl_info own{}; dladdr(reinterpret_cast<void*>(&SiblingProgram), &own) != 0 &&
                     fs::path(own.dli_fname).filename().string().starts_with("libtessera")) {
    const fs::path library = fs::canonical(own.dli_fname, error);
    if (!error) folders.push_back(library.parent_path().parent_path() / "bin");
  }
  folders.push_back(fs::read_symlink("/proc/self/exe", error).parent_path());
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / name, error)) return folder / name;
  }
  return name;
}

}  // namespace tessera
