// Who may use a daemon, and which daemon a client will use.
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/ipc/daemon_dir.h"
#include "common/ipc/side_channel.h"
#include "tests/support/daemon.h"
#include "tests/support/labelled_texture.h"
#include "tests/support/must.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Command = std::vector<std::string>;

constexpr uid_t kOperator = 61001;
constexpr uid_t kArtist = 61002;
constexpr gid_t kRenderGroup = 61010;

// Other users cannot be expected to reach the build folder, so the programs are copied.
class OtherUsers : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 ||
        RunProgram({"unshare", "--pid", "--fork", "--mount-proc", "true"}).exit_code != 0)
      GTEST_SKIP() << "needs root, with namespaces";
    const fs::path build = fs::read_symlink("/proc/self/exe").parent_path() / "../..";
    for (const std::string file :
         {"bin/tesserad", "bin/tessera-ctl", "tests/bin/puppet", "lib/libtessera.so.0"}) {
      fs::create_directories(fs::path(dir_ / file).parent_path());
      fs::copy_file(build / file, dir_ / file);
    }
    ASSERT_OK(LabelledTexture(1024, 1024).Write(dir_ / "labels.tsr"));
    fs::create_directory(run_);
    ASSERT_EQ(chown(run_.c_str(), kOperator, kOperator), 0);
    ASSERT_EQ(RunProgram({"chmod", "-R", "a+rX", dir_.path()}).exit_code, 0);
  }

  Command As(uid_t user, bool in_group, const std::string& program,
             const Command& arguments) const {
    Command command = {"setpriv",
                       absl::StrCat("--reuid=", user),
                       absl::StrCat("--regid=", user),
                       in_group ? absl::StrCat("--groups=", kRenderGroup) : "--clear-groups",
                       "--pdeathsig=keep",
                       dir_ / program};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
  }

  Outcome Ctl(uid_t user, bool in_group, Command arguments) const {
    arguments.insert(arguments.end(), {"--dir", run_, "--owner", std::to_string(kOperator)});
    return RunProgram(As(user, in_group, "bin/tessera-ctl", arguments));
  }

  std::unique_ptr<Program> StartDaemon(Command arguments) const {
    arguments.insert(arguments.end(), {"--dir", run_, "--budget=16M"});
    auto daemon = std::make_unique<Program>(As(kOperator, true, "bin/tesserad", arguments));
    EXPECT_TRUE(Eventually([&] { return daemon->err().find("serving") != std::string::npos; }))
        << daemon->err();
    return daemon;
  }

  Command Puppet(bool in_group) const {
    return As(kArtist, in_group, "tests/bin/puppet",
              {run_, dir_ / "labels.tsr", "4", std::to_string(kOperator)});
  }

  const TempDir dir_;
  const std::string run_ = dir_ / "run";
};

TEST_F(OtherUsers, ByDefaultOnlyTheDaemonsUserGetsInEvenIfTheModesAreOpened) {
  const auto daemon = StartDaemon({});
  EXPECT_EQ(fs::status(run_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(Ctl(kOperator, false, {"status"}).exit_code, 0);
  EXPECT_THAT(Ctl(kArtist, true, {"status"}).err, HasSubstr("Permission denied"));

  ASSERT_EQ(RunProgram({"chmod", "-R", "a+rwX", run_}).exit_code, 0);
  EXPECT_EQ(Ctl(kArtist, true, {"status"}).exit_code, 1);
  EXPECT_THAT(RunProgram(Puppet(true)).err, HasSubstr("user 61002 may not use this daemon"));

  const std::string tcp = ReadFile("/proc/net/tcp") + ReadFile("/proc/net/tcp6");
  EXPECT_THAT(tcp, testing::Not(HasSubstr(absl::StrCat(" ", kOperator, " "))));
}

TEST_F(OtherUsers, AFolderOfSomeoneElsesIsRefusedByDaemonAndClient) {
  const std::string words = "belongs to user 61001, not to the expected user 61002";
  EXPECT_THAT(RunProgram(As(kArtist, false, "bin/tesserad", {"--dir", run_})).err,
              HasSubstr(words));
  EXPECT_THAT(
      RunProgram(As(kArtist, false, "tests/bin/puppet", {run_, dir_ / "labels.tsr", "4"})).err,
      HasSubstr(words));
}

TEST_F(OtherUsers, AGroupMemberInItsOwnNamespacesRendersAcrossARestartButMayNotSet) {
  const Command group = {"--group", std::to_string(kRenderGroup)};
  auto daemon = StartDaemon(group);
  EXPECT_EQ(Ctl(kArtist, false, {"status"}).exit_code, 1);
  EXPECT_EQ(Ctl(kArtist, true, {"status"}).exit_code, 0);
  EXPECT_THAT(Ctl(kArtist, true, {"set", "--budget=32M"}).err,
              HasSubstr("only the daemon's own user"));
  EXPECT_EQ(Ctl(kOperator, true, {"set", "--budget=32M"}).exit_code, 0);

  // Through a shell, since the first process of a namespace cannot stop itself.
  Command command = {"unshare", "--pid", "--kill-child",    "--mount-proc",
                     "sh",      "-c",    "\"$@\"; exit $?", "sh"};
  std::ranges::copy(Puppet(true), std::back_inserter(command));
  Program puppet(command);
  ASSERT_TRUE(Eventually([&] { return puppet.out().starts_with("recorded"); })) << puppet.err();
  const std::string status = Ctl(kOperator, true, {"status", "--json"}).out;
  const pid_t pid =
      std::stoi(status.substr(status.find("\"pid\":", status.find("\"clients\"")) + 6));
  ASSERT_TRUE(Eventually([&] {
    return ReadFile(absl::StrCat("/proc/", pid, "/stat")).find("(puppet) T ") != std::string::npos;
  }));
  daemon.reset();
  daemon = StartDaemon(group);
  kill(pid, SIGCONT);
  const Outcome outcome = puppet.Finish();
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("wrong 0"));
}

// What a client says of a daemon that greets it so.
std::string AnswerTo(const v1::Greeting& greeting) {
  const TempDir dir;
  const DaemonDir folder = Must(DaemonDir::Claim(dir.path(), std::nullopt));
  const UniqueFd listener = Must(folder.Listen(DaemonDir::Socket::kSide));
  Program client({"../tests/bin/puppet", dir.path(), "unused", "1"});
  UniqueFd socket;
  EXPECT_TRUE(Eventually(
      [&] { return (socket = UniqueFd(accept(listener.get(), nullptr, nullptr))).valid(); }));
  v1::SideMessage message;
  *message.mutable_greeting() = greeting;
  const SideChannel side(std::move(socket));
  const UniqueFd in_place_of_leases = Must(OpenForReading("/dev/null"));
  EXPECT_TRUE(Must(side.Send(message, in_place_of_leases.get())));
  return client.Finish().err;
}

TEST(FindingADaemon, AnotherProtocolVersionOrGpuIsToldAsJustThat) {
  v1::Greeting greeting;
  greeting.set_protocol_version(kProtocolVersion + 1);
  EXPECT_THAT(AnswerTo(greeting),
              HasSubstr("speaks protocol version 2, and this library version 1"));
  greeting.set_protocol_version(kProtocolVersion);
  greeting.set_device_name("Abacus 9000");
  EXPECT_THAT(AnswerTo(greeting), HasSubstr("is on another GPU: Abacus 9000"));
}

TEST(FindingADaemon, AClientPassesOverTheDaemonOfAnotherGpuForItsOwn) {
  const Daemon own({"--budget=16M"});
  const std::string root = fs::path(own.address().dir).parent_path();
  const DaemonDir folder = Must(DaemonDir::Claim(root + "/gpu0", std::nullopt));
  const UniqueFd listener = Must(folder.Listen(DaemonDir::Socket::kSide));
  std::atomic<int> visits = 0;
  const std::jthread other_gpu([&](const std::stop_token& stop) {
    v1::SideMessage message;
    message.mutable_greeting()->set_protocol_version(kProtocolVersion);
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      UniqueFd socket(accept(listener.get(), nullptr, nullptr));
      if (socket.valid()) visits += SideChannel(std::move(socket)).Send(message).ok();
    }
  });
  ASSERT_OK(LabelledTexture(1024, 1024).Write(root + "/labels.tsr"));
  const Program client({"../tests/bin/puppet", root, root + "/labels.tsr", "1"});
  EXPECT_TRUE(Eventually([&] { return client.out().starts_with("recorded"); })) << client.err();
  EXPECT_GT(visits, 0);
}

}  // namespace
}  // namespace tessera::test
