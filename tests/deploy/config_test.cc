// The configuration file, and what a service manager sees of the daemon.
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "absl/strings/str_split.h"
#include "common/ipc/daemon_dir.h"
#include "server/config/options.h"
#include "tests/support/programs.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

Result<Config> Load(const std::string& text, std::vector<const char*> arguments = {}) {
  const TempDir dir;
  const std::string path = dir / "t.toml";
  WriteFile(path, text);
  arguments.insert(arguments.begin(), {"tesserad", "--config", path.c_str()});
  CommandLine command_line("tesserad", "");
  DaemonOptions options(command_line.root());
  Result<Config> config = UnknownError("nothing was parsed");
  command_line.Run(static_cast<int>(arguments.size()), const_cast<char**>(arguments.data()), [&] {
    config = options.Finish();
    return OkStatus();
  });
  return config;
}

TEST(ConfigFile, SetsOptionsOfEveryKind) {
  ASSERT_OK_AND_ASSIGN(const Config config, Load(R"(
      budget = "1.5 GiB"
      staging-budget = 268_435_456
      device = 1
      dir = "/run/some where"
      lease = 0.25
      max-clients = 7
      no-host-import = true
      detach = false)"));
  EXPECT_EQ(config.core.budget, 3U << 29);
  EXPECT_EQ(config.staging_budget, 256U << 20);
  EXPECT_EQ(config.device, "1");
  EXPECT_EQ(config.dir, "/run/some where");
  EXPECT_EQ(config.lease.count(), 250);
  EXPECT_EQ(config.max_clients, 7U);
  EXPECT_FALSE(config.host_import);
  EXPECT_FALSE(config.detach);
}

TEST(ConfigFile, YieldsToTheCommandLine) {
  ASSERT_OK_AND_ASSIGN(const Config config,
                       Load("budget = '1G'\nlease = 9\ndetach = false\nno-host-import = true\n"
                            "max-clients = 3",
                            {"--budget=2G", "--lease=2", "--detach", "--no-host-import=false"}));
  EXPECT_EQ(config.core.budget, 2U << 30);
  EXPECT_EQ(config.lease.count(), 2000);
  EXPECT_TRUE(config.detach);
  EXPECT_TRUE(config.host_import);
  EXPECT_EQ(config.max_clients, 3U);
  EXPECT_ERROR(Load("lease = 'soon'", {"--lease=2"}), "t.toml:1: lease: 'soon' is not a number");
}

TEST(ConfigFile, LabelledClientsStartFromAnyClient) {
  ASSERT_OK_AND_ASSIGN(const Config config, Load(R"(
      [client."édit.or"]
      weight = 4
      exact-cap = 0.75
      [any-client]
      weight = 2
      tail-cap = 0.25
      pin-cap = 0.125)"));
  const auto values = [&](const std::string& label) {
    const ClientConfig& client = config.For(label);
    return std::array{client.weight, client.caps.tails, client.caps.pins, client.caps.exact};
  };
  EXPECT_THAT(values("édit.or"), testing::ElementsAre(4, 0.25, 0.125, 0.75));
  EXPECT_THAT(values("other"), testing::ElementsAre(2, 0.25, 0.125, 1));
}

TEST(ConfigFile, NamesTheLineOfAMistake) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"budgte = '1G'", "2: budgte: unknown key"},
           {"help = true", "2: help: unknown key"},
           {"config = 'other.toml'", "2: config: unknown key"},
           {"[clients.a]", "2: clients: unknown key"},
           {"budget = 'lots'", "2: budget: 'lots' is not a size"},
           {"budget = 512", "2: budget: a budget of 512 bytes"},
           {"staging-budget = 512", "2: staging-budget: a budget of 512 bytes"},
           {"budget = 2GiB", "2: not TOML"},
           {"lease = 1\nlease = 2", "3: not TOML"},
           {"lease = nan", "2: lease: 'nan' is not a number from 0.05 to 3600"},
           {"lease = [1]", "2: lease: write one number"},
           {"max-clients = 2.5", "2: max-clients: '2.5' is not"},
           {"policy = 'best'", "2: policy: best not in"},
           {"detach = 'no'", "2: detach: write true or false"},
           {"group = true", "2: group: write one number, or text"},
           {"dir = '~/run'", "2: dir: write an absolute path"},
           {"[client.a]\nweight = 0", "3: weight: '0' is not a number from 0.001 to 1000"},
           {"[any-client]\npin-cap = 50", "3: pin-cap: '50' is not a number from 0 to 1"},
           {"[client.a]\nbudget = '1G'", "3: budget: unknown key; a client has"},
           {"[client]\nweight = 2", "3: weight: this belongs under"},
           {"[client.a.b]\nweight = 2", "2: b: unknown key"}}) {
    EXPECT_ERROR(Load("# A comment.\n" + text), "t.toml:" + message);
  }
}

TEST(ConfigFile, IsReadAsWindowsSavesIt) {
  ASSERT_OK_AND_ASSIGN(const Config config, Load("\xEF\xBB\xBFlease = 3\r\nbudget = \"1G\"\r\n"));
  EXPECT_EQ(config.lease.count(), 3000);
  EXPECT_EQ(config.core.budget, 1U << 30);
}

TEST(ConfigFile, TheShippedOneIsValidAndShowsTheDefaults) {
  std::string uncommented;
  for (const absl::string_view line :
       absl::StrSplit(ReadFile(SourcePath("deploy/tesserad.toml")), '\n')) {
    if (line.size() > 1 && line[1] != ' ') uncommented += std::string(line.substr(1)) + "\n";
  }
  ASSERT_OK_AND_ASSIGN(const Config shown, Load(uncommented));
  const auto values = [](const Config& config) {
    const ClientConfig& any = config.any_client;
    return std::tuple(config.staging_budget, config.lease, config.core.cooldown,
                      config.core.idle_time, config.read_threads, config.max_clients,
                      config.host_import, config.detach, config.exit_when_unused, any.weight,
                      any.caps.tails, any.caps.pins, any.caps.exact);
  };
  EXPECT_EQ(values(shown), values(Config()));
  EXPECT_EQ(shown.For("editor").weight, 4);
}

TEST(ConfigFile, ThatCannotBeReadStopsTheDaemonWithOneLine) {
  const TempDir dir;
  const Outcome missing = RunProgram({"tesserad", "--dir", dir / "run", "--config", dir / "none"});
  EXPECT_EQ(missing.exit_code, 1);
  EXPECT_THAT(missing.err, testing::MatchesRegex("[^\n]*/none: No such file or directory\n"));
  EXPECT_THAT(RunProgram({"tesserad", "--dir", dir / "run", "--config", dir.path()}).err,
              HasSubstr("is not a regular file"));
}

TEST(Readiness, IsToldOnceTheConfiguredDaemonServes) {
  const TempDir dir;
  WriteFile(dir / "t.toml", "budget = '24MiB'\ndir = '" + dir / "run" + "'\n");
  const UniqueFd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 60};
  setsockopt(manager.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  sockaddr_un address{.sun_family = AF_UNIX};
  (dir / "notify").copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(bind(manager.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);

  Program daemon({"tesserad", "--config", dir / "t.toml"}, {"NOTIFY_SOCKET=" + dir / "notify"});
  std::array<char, 64> message{};
  ASSERT_GT(recv(manager.get(), message.data(), message.size() - 1, 0), 0) << daemon.err();
  EXPECT_STREQ(message.data(), "READY=1");
  ASSERT_OK_AND_ASSIGN(const DaemonDir served, DaemonDir::Open(dir / "run"));
  EXPECT_OK(served.Connect(DaemonDir::Socket::kSide));
  EXPECT_THAT(daemon.err(), HasSubstr("a budget of 24.0 MiB"));
}

}  // namespace
}  // namespace tessera::test
