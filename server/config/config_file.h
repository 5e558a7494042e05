// tesserad's configuration file. deploy/tesserad.toml describes it.
#ifndef TESSERA_SERVER_CONFIG_CONFIG_FILE_H_
#define TESSERA_SERVER_CONFIG_CONFIG_FILE_H_

#include <functional>
#include <string>

#include "common/base/command_line.h"
#include "common/base/status.h"
#include "server/config/config.h"

namespace tessera {

// Supplies each top-level key to the parsed option of that name, and then calls `check`. The tables
// of clients go into `config`. An error begins with the path and the line.
Status ReadConfigFile(const std::string& path, const Command& options,
                      const std::function<Status()>& check, Config& config);

}  // namespace tessera

#endif  // TESSERA_SERVER_CONFIG_CONFIG_FILE_H_
