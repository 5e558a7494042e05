// The daemon's log, on standard error. Any text is safe: it is made printable.
#ifndef TESSERA_SERVER_LOG_H_
#define TESSERA_SERVER_LOG_H_

#include <string>

namespace tessera {

void LogDebug(const std::string& text);
void LogInfo(const std::string& text);
void LogWarning(const std::string& text);

// "debug", "info", "warning" or "off".
void SetLogLevel(const std::string& level);

}  // namespace tessera

#endif  // TESSERA_SERVER_LOG_H_
