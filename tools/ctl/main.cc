// tessera-ctl: looks into a running daemon, and tunes it.
#include <cstdio>

#include "common/command_line.h"
#include "common/status.h"
#include "tools/ctl/json.h"
#include "tools/ctl/settings.h"
#include "tools/ctl/status_text.h"
#include "tools/inspect/inspector_client.h"

int main(int argc, char** argv) {
  using tessera::Command;
  tessera::CommandLine command_line("tessera-ctl", "Looks into a running tesserad, and tunes it.");
  const Command root = command_line.root();
  tessera::DaemonAddress address;
  uint32_t owner = 0;
  bool json = false;
  root.Add("--dir", address.dir, "The daemon's folder; else $TESSERA_DIR, else this user's own");
  const Command::Option owner_option =
      root.Add("--owner", owner, "The id of the user who runs the daemon, if it is another");
  root.Add("--json", json, "Print JSON");

  root.AddSubcommand("status", "Print the live state");
  const Command set = root.AddSubcommand("set", "Change the budget or clients' weights");
  uint64_t budget = 0;
  std::vector<std::string> weights;
  const Command::Option budget_option = set.AddSize("--budget", budget, "GPU memory for the pool");
  set.Add("--weight", weights, "LABEL=NUMBER: the weight of the clients with that label");

  return command_line.Run(argc, argv, [&]() -> absl::Status {
    if (owner_option.given()) address.owner = owner;
    ASSIGN_OR_RETURN(const auto daemon, tessera::InspectorClient::Connect(address));
    std::string text;
    if (set.chosen()) {
      ASSIGN_OR_RETURN(const auto settings,
                       tessera::ctl::ParseSettings(
                           budget_option.given() ? std::optional(budget) : std::nullopt, weights));
      ASSIGN_OR_RETURN(const auto status, daemon.Set(settings));
      text = json ? tessera::ctl::ToJson(status) : tessera::ctl::DescribeSettings(settings, status);
    } else {
      ASSIGN_OR_RETURN(const auto status, daemon.GetStatus());
      text = json ? tessera::ctl::ToJson(status) : tessera::ctl::StatusText(status);
    }
    std::fputs(text.c_str(), stdout);
    return absl::OkStatus();
  });
}
