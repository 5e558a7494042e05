#include "server/config/config_file.h"

#include <toml++/toml.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/file.h"
#include "common/base/status.h"

namespace tessera {
namespace {

constexpr const char* kAnyClient = "any-client";
constexpr const char* kClients = "client";

Status At(const toml::key& key, const Status& status) {
  return Annotate(status, absl::StrCat(*key.source().path, ":", key.source().begin.line, ": ",
                                       std::string(key.str())));
}

// Takes a value as if it stood on the command line.
Status Supply(const Command::Option& option, const toml::node& value) {
  if (option.is_flag()) {
    if (!value.is_boolean()) return InvalidArgumentError("write true or false, unquoted");
    return option.Supply(value.ref<bool>() ? "true" : "false");
  }
  if (value.is_string()) return option.Supply(value.ref<std::string>());
  if (value.is_integer()) return option.Supply(absl::StrCat(value.ref<int64_t>()));
  if (value.is_floating_point())
    return option.Supply(absl::StrFormat("%.15g", value.ref<double>()));
  return InvalidArgumentError("write one number, or text in quotes");
}

Status ReadOption(const std::string& name, const toml::node& value, const Command& options) {
  const std::optional<Command::Option> option = options.Find(name);
  if (!option || name == "config") {
    return InvalidArgumentError(
        "unknown key; there are the options of --help, [any-client] and [client.LABEL]");
  }
  // No shell expands ~ or $HOME here, and a service's working folder is not the file's.
  if (const std::string dir = value.value_or("");
      name == "dir" && (!value.is_string() || (!dir.empty() && dir[0] != '/'))) {
    return InvalidArgumentError("write an absolute path, in quotes");
  }
  return Supply(*option, value);
}

Status ReadClient(const toml::key& name, const toml::node& table, ClientConfig& client) {
  if (!table.is_table())
    return At(name, InvalidArgumentError("this belongs under [any-client] or [client.LABEL]"));
  const CommandLine keys("", "");
  keys.root().Add("--weight", client.weight, "").Range(kMinWeight, kMaxWeight);
  keys.root().Add("--tail-cap", client.caps.tails, "").Range(0, 1);
  keys.root().Add("--pin-cap", client.caps.pins, "").Range(0, 1);
  keys.root().Add("--exact-cap", client.caps.exact, "").Range(0, 1);
  keys.root().Add("--whole-cap", client.caps.wholes, "").Range(0, 1);
  for (const auto& [key, value] : *table.as_table()) {
    const std::optional<Command::Option> option = keys.root().Find(std::string(key.str()));
    const char* hint = value.is_table() ? "a label with a dot needs quotes"
                                        : "the daemon's own options stand above the first table";
    RETURN_IF_ERROR(At(key, option ? Supply(*option, value)
                                   : InvalidArgumentError(absl::StrCat(
                                         "unknown key; a client has weight, tail-cap, pin-cap, "
                                         "exact-cap and whole-cap, and ",
                                         hint))));
  }
  return OkStatus();
}

Result<toml::table> Parse(const std::string& path) {
  RETURN_IF_ERROR(OpenForReading(path).status());
  if (!std::filesystem::is_regular_file(path))
    return InvalidArgumentError(path + " is not a regular file");
  try {
    return toml::parse_file(path);
  } catch (const toml::parse_error& error) {
    return InvalidArgumentError(
        absl::StrCat(path, ":", error.source().begin.line, ": not TOML in UTF-8: ", error.what()));
  }
}

}  // namespace

Status ReadConfigFile(const std::string& path, const Command& options,
                      const std::function<Status()>& check, Config& config) {
  ASSIGN_OR_RETURN(const toml::table file, Parse(path));
  // First, because labelled clients start from it.
  if (const auto any = file.find(kAnyClient); any != file.end())
    RETURN_IF_ERROR(ReadClient(any->first, any->second, config.any_client));
  for (const auto& [key, value] : file) {
    if (key == kClients && value.is_table()) {
      for (const auto& [label, table] : *value.as_table()) {
        RETURN_IF_ERROR(
            ReadClient(label, table, config.clients[std::string(label.str())] = config.any_client));
      }
    } else if (key != kAnyClient) {
      RETURN_IF_ERROR(At(key, ReadOption(std::string(key.str()), value, options)));
      RETURN_IF_ERROR(At(key, check()));
    }
  }
  return OkStatus();
}

}  // namespace tessera
