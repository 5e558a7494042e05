// A daemon whose sockets are taken from under it.
#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <filesystem>

#include "common/ipc/daemon_dir.h"
#include "tests/support/daemon.h"
#include "tests/support/must.h"
#include "tests/support/raw_client.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class SocketFolder : public testing::Test {
 protected:
  Daemon daemon_{{"--budget=16M"}};
  const std::string dir_ = daemon_.address().dir;
};

TEST_F(SocketFolder, IsLockedAgainstCleanersOfTemporaryFiles) {
  const UniqueFd folder(open(dir_.c_str(), O_RDONLY | O_DIRECTORY));
  ASSERT_TRUE(folder.valid());
  EXPECT_NE(flock(folder.get(), LOCK_EX | LOCK_NB), 0);
}

TEST_F(SocketFolder, IsMadeAgainWhileSessionsGoOn) {
  RawClient client(dir_);
  client.Hello(client.greeting().token());
  const std::vector<std::function<void()>> mishaps = {
      [&] { fs::remove_all(dir_); },
      [&] { fs::remove(dir_ + "/grpc.sock"); },
      [&] { fs::rename(dir_, dir_ + "-moved"); },
  };
  for (const auto& mishap : mishaps) {
    const size_t logged = daemon_.log().size();
    mishap();
    ASSERT_TRUE(
        Eventually([&] { return daemon_.log().find("made anew", logged) != std::string::npos; }));
    EXPECT_EQ(Must(Must(InspectorClient::Connect(daemon_.address())).GetStatus()).clients_size(),
              1);
    EXPECT_EQ(RawClient(dir_).greeting().epoch(), client.greeting().epoch());
  }
}

TEST_F(SocketFolder, ADaemonThatHasLostItsPathToAnotherExitsAndLeavesThatOnesSockets) {
  daemon_.process().Signal(SIGSTOP);
  fs::remove_all(dir_);
  const DaemonDir other = Must(DaemonDir::Claim(dir_, std::nullopt));
  const UniqueFd listener = Must(other.Listen(DaemonDir::Socket::kSide));
  daemon_.process().Signal(SIGCONT);
  const Outcome outcome = daemon_.AwaitExit();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err,
              HasSubstr("the daemon's sockets were removed: another tesserad is running"));
  EXPECT_OK(other.Connect(DaemonDir::Socket::kSide));
}

}  // namespace
}  // namespace tessera::test
