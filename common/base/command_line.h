// What every program's main() shares: options, --help, --version and the one-line failure.
#ifndef TESSERA_COMMON_BASE_COMMAND_LINE_H_
#define TESSERA_COMMON_BASE_COMMAND_LINE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace tessera {

// A program or one of its subcommands. `names` is "-o,--output" for an option and "FILE" for a
// positional argument. What a target holds beforehand is its default, which --help shows.
class Command {
 public:
  class Option {
   public:
    explicit Option(CLI::Option* option) : option_(option) {}
    Option Required() const;
    Option OneOf(const std::vector<std::string>& choices) const;
    Option Range(double lowest, double highest) const;
    // After parsing: whether the user gave it.
    bool given() const;
    bool is_flag() const;
    // After parsing: checks `text` like an argument, and takes it unless the user gave one.
    Status Supply(const std::string& text) const;

   private:
    CLI::Option* option_;
  };

  explicit Command(CLI::App* app) : app_(app) {}

  Option Add(const std::string& names, bool& flag, const std::string& help) const;
  Option Add(const std::string& names, std::string& value, const std::string& help) const;
  Option Add(const std::string& names, std::vector<std::string>& values,
             const std::string& help) const;
  Option Add(const std::string& names, uint32_t& value, const std::string& help) const;
  Option Add(const std::string& names, double& value, const std::string& help) const;
  // Takes what ParseByteSize() does.
  Option AddSize(const std::string& names, uint64_t& bytes, const std::string& help) const;

  // By its long name, without the dashes.
  std::optional<Option> Find(const std::string& name) const;

  // One subcommand is required. An empty description hides it from --help.
  Command AddSubcommand(const std::string& name, const std::string& description) const;
  // After parsing: whether this is the subcommand that the user chose.
  bool chosen() const;

 private:
  CLI::App* app_;
};

class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description);
  ~CommandLine();

  Command root() const { return Command(app_.get()); }

  // Parses the arguments, calls `run`, prints its error if any, and returns the exit code.
  int Run(int argc, char** argv, const std::function<Status()>& run);

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_COMMAND_LINE_H_
