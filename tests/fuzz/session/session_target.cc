// The daemon's handling of requests. An input is a configuration, and then a row of events in any
// order: two clients' messages, comings and goings, reads and copies that end, time, new budgets.
#include <array>
#include <random>

#include "absl/strings/match.h"
#include "common/format/trace.h"
#include "tests/fuzz/session/commands.h"
#include "tests/support/files.h"
#include "tests/support/must.h"

namespace tessera::fuzz {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""h;

uint64_t ChooseBudget(Choices& choices) {
  return choices.Among<uint64_t>({256, 1024, 128, 64, 16}) << 10;
}

Config ChooseConfig(Choices& choices) {
  const std::vector<std::string> policies = EvictionPolicyNames();
  Config config;
  config.policy = policies[choices.Below(policies.size())];
  config.core.budget = ChooseBudget(choices);
  config.lease =
      choices.Among<std::chrono::milliseconds>({1h, 1h, 1h, 1h, 1h, 2000ms, 2000ms, 0ms});
  config.clients["heavy"] = {.weight = 4, .caps = {.tails = 1, .pins = 1, .exact = 0.5}};
  if (choices.OneIn(8)) config.max_clients = 1;
  if (choices.OneIn(8)) config.max_textures = 2;
  if (choices.OneIn(8)) config.core.max_wants = 60;
  if (choices.OneIn(4)) config.core.client_window_bytes = 8 << 10;
  return config;
}

class Scene {
 public:
  Scene(Choices& choices, TraceRecorder* recorder)
      : choices_(choices), daemon_(ChooseConfig(choices), recorder) {}

  // Returns whether a client got a page.
  bool Play() {
    while (!choices_.empty()) Step();
    for (std::optional<ModelClient>& client : clients_) Leave(client);
    daemon_.CheckThatAllIsGivenBack();
    return page_delivered_;
  }

 private:
  void Leave(std::optional<ModelClient>& client) {
    if (!client) return;
    client->HangUp();
    page_delivered_ = page_delivered_ || client->has_had_a_page();
    client.reset();
  }

  void Step() {
    const uint32_t choice = choices_.Below(64);
    std::optional<ModelClient>& client = clients_[choice % 2];
    const uint32_t event = choice / 2;
    if (event < 16) {
      if (client && client->ended()) Leave(client);
      if (!client) client.emplace(daemon_);
      if (!client->may_send()) daemon_.Turn();
      SendChosenMessage(choices_, *client);
    } else if (event < 19) {
      daemon_.Turn();
    } else if (event < 21) {
      daemon_.StageJob(choices_.Below(256));
    } else if (event < 23) {
      daemon_.EndUpload();
    } else if (event < 27) {
      daemon_.Turn();
      while (daemon_.StageJob(0) || daemon_.EndUpload()) {
      }
      daemon_.Turn();
    } else if (event < 29) {
      daemon_.Advance(choices_.Among({17ms, 600ms, 2500ms, 31000ms}));
    } else if (event < 30) {
      daemon_.SetBudget(ChooseBudget(choices_));
    } else if (client) {
      event < 31 ? client->ImportAtlases() : Misbehave(client);
    }
  }

  void Misbehave(std::optional<ModelClient>& client) {
    v1::SideMessage message;
    switch (choices_.Below(8)) {
      case 0:
        return Leave(client);
      case 1:
        return client->CloseStream();
      case 2:
        message.set_request_staging(true);
        return client->SendAside(message);
      case 3:
        message.set_request_atlas(choices_.Mostly(choices_.Below(16)));
        return client->SendAside(message);
      case 4:
        message.set_staging_bytes(1);  // Only the daemon may.
        return client->SendAside(message);
      case 5:
        choices_.OneIn(2) ? message.set_request_block(choices_.Below(4))
                          : message.set_request_whole_staging(choices_.Below(4));
        return client->SendAside(message);
      default:
        return client->ToggleReading();
    }
  }

  Choices& choices_;
  SteppedDaemon daemon_;
  std::array<std::optional<ModelClient>, 2> clients_;
  bool page_delivered_ = false;
};

bool Run(Bytes input) {
  Choices choices(input);
  if (!choices.OneIn(32)) return Scene(choices, nullptr).Play();

  const test::TempDir folder;
  const auto recorder = test::Must(TraceRecorder::Create(folder / "trace"));
  const bool page_delivered = Scene(choices, recorder.get()).Play();
  RequireOk(recorder->Finish());
  const Status read = ReadTrace(folder / "trace").status();
  if (!absl::StrContains(read.message(), "the trace has no frames")) RequireOk(read);
  return page_delivered;
}

// Any bytes are a row of events. These begin with a client that gets a file's mip tail.
std::vector<std::string> Seeds() {
  constexpr size_t kConfigBytes = 8;
  const std::string hello_and_open(13, '\0');
  const char settle = 48;
  std::mt19937 random(1);
  std::vector<std::string> seeds(32, std::string(768, '\0'));
  for (size_t i = 0; i < seeds.size(); ++i) {
    for (char& byte : seeds[i]) byte = static_cast<char>(random());
    seeds[i][0] = static_cast<char>(i);      // The last records a trace.
    seeds[i][2] = static_cast<char>(i % 3);  // A budget that holds a tail.
    seeds[i].insert(kConfigBytes, hello_and_open + settle);
  }
  return seeds;
}

}  // namespace

Target SessionTarget() { return {Run, Seeds}; }

}  // namespace tessera::fuzz
