// The user's end of a command: standard output, and the request to stop.
#ifndef TESSERA_TOOLS_CTL_CONSOLE_H_
#define TESSERA_TOOLS_CTL_CONSOLE_H_

#include <atomic>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <string>

#include "common/base/status.h"

namespace tessera::ctl {

inline Status Print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return OkStatus();
  return ErrnoError("cannot write the output");
}

// From the first call on, the signals that would end the program only make this true.
inline bool Interrupted() {
  static std::atomic<bool> interrupted = false;
  static std::once_flag caught;
  std::call_once(caught, [] {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP})
      std::signal(signal, [](int /*signal*/) { interrupted = true; });
  });
  return interrupted;
}

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_CONSOLE_H_
