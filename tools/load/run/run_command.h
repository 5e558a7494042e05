#ifndef TESSERA_TOOLS_LOAD_RUN_RUN_COMMAND_H_
#define TESSERA_TOOLS_LOAD_RUN_RUN_COMMAND_H_

#include <map>
#include <string>

#include "common/base/command_line.h"
#include "common/base/status.h"
#include "tools/load/run/options.h"

namespace tessera {

// `tessera-load run`: its options.
class RunCommand {
 public:
  explicit RunCommand(Command parent);
  RunCommand(const RunCommand&) = delete;

  bool chosen() const { return command_.chosen(); }
  Status Run();

 private:
  template <typename Value>
  Command::Option Add(const std::string& name, Value& value, const std::string& help) {
    return added_.emplace(name, command_.Add(name, value, help)).first->second;
  }
  bool given(const std::string& name) const { return added_.at(name).given(); }
  void ApplyPresets();

  Command command_;
  std::map<std::string, Command::Option> added_;
  load::RunOptions options_;
  std::string scenario_;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_LOAD_RUN_RUN_COMMAND_H_
