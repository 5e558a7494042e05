#include "server/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "common/base/text.h"

namespace tessera {
namespace {

spdlog::logger& Logger() {
  static spdlog::logger logger("tesserad", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return logger;
}

void Log(spdlog::level::level_enum level, const std::string& text) {
  if (Logger().should_log(level)) Logger().log(level, spdlog::string_view_t(Printable(text)));
}

}  // namespace

void LogDebug(const std::string& text) { Log(spdlog::level::debug, text); }
void LogInfo(const std::string& text) { Log(spdlog::level::info, text); }
void LogWarning(const std::string& text) { Log(spdlog::level::warn, text); }

void SetLogLevel(const std::string& level) { Logger().set_level(spdlog::level::from_str(level)); }

}  // namespace tessera
