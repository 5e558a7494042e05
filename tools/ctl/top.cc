#include "tools/ctl/top.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <optional>

#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "tools/ctl/console.h"
#include "tools/ctl/json.h"
#include "tools/ctl/status_text.h"

namespace tessera::ctl {
namespace {

// The terminal's second screen, with keys that arrive at once and unseen.
class Screen {
 public:
  Screen() : has_keys_(tcgetattr(STDIN_FILENO, &saved_) == 0) {
    termios raw = saved_;
    raw.c_lflag &= ~(ICANON | ECHO);
    // These would leave the shell on this screen.
    raw.c_cc[VSUSP] = raw.c_cc[VQUIT] = _POSIX_VDISABLE;
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    Print("\x1b[?1049h\x1b[?25l").IgnoreError();
  }
  Screen(const Screen&) = delete;
  ~Screen() {
    Print("\x1b[?25h\x1b[?1049l").IgnoreError();
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &saved_);
  }

  int keys() const { return has_keys_ ? STDIN_FILENO : -1; }

  // Leaves out the lines that would scroll.
  static Status Draw(const std::string& text) {
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) size = {24, 80};
    std::string frame = "\x1b[H";
    size_t rows = 0;
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      rows += line.size() / size.ws_col + 1;
      if (rows >= size.ws_row) break;
      frame += std::string(line) + "\x1b[K\n";
    }
    return Print(frame + "\x1b[J\x1b[7m q quits \x1b[m");
  }

 private:
  termios saved_{};
  const bool has_keys_;
};

// False if the user wants to stop. `keys` may be -1.
bool Pause(double seconds, int keys) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!Interrupted() && std::chrono::steady_clock::now() < end) {
    pollfd input{.fd = keys, .events = POLLIN};
    char key = 0;
    if (poll(&input, 1, 50) > 0 && (read(keys, &key, 1) <= 0 || key == 'q')) return false;
  }
  return !Interrupted();
}

Result<v1::DaemonStatus> Fetch(const DaemonAddress& daemon) {
  ASSIGN_OR_RETURN(const InspectorClient inspector, InspectorClient::Connect(daemon));
  return inspector.GetStatus();
}

}  // namespace

Status Top(const DaemonAddress& daemon, const TopOptions& options) {
  Result<v1::DaemonStatus> status = Fetch(daemon);
  if (!status.ok() || Interrupted()) return status.status();
  std::optional<Screen> screen;
  if (!options.json && isatty(STDOUT_FILENO) != 0) screen.emplace();
  Result<v1::DaemonStatus> earlier = UnavailableError("nothing has been asked yet");
  for (uint32_t shown = 1;; ++shown) {
    const bool same_run = status.ok() && earlier.ok() && earlier->pid() == status->pid() &&
                          earlier->uptime_seconds() < status->uptime_seconds();
    const std::string text = !status.ok()   ? Printable(status.status().message())
                             : options.json ? ToJson(*status)
                                            : StatusText(*status, same_run ? &*earlier : nullptr);
    if (!screen) RETURN_IF_ERROR(status.status());
    RETURN_IF_ERROR(screen ? Screen::Draw(text) : Print(options.json ? text : text + "\n"));
    if (shown == options.count || !Pause(options.interval_seconds, screen ? screen->keys() : -1))
      return OkStatus();
    earlier = std::exchange(status, Fetch(daemon));
  }
}

}  // namespace tessera::ctl
