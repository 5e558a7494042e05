// The library in a host that forks, runs out of descriptors, or has libraries of its own.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "tests/support/daemon.h"
#include "tests/support/must.h"
#include "tests/support/renderer.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

using std::chrono_literals::operator""s;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// ThreadSanitizer cannot follow a forked child that starts threads.
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define TESSERA_SKIP_IF_FORKS_ARE_UNSUPPORTED() GTEST_SKIP() << "needs threads after fork()"
#endif
#endif
#ifndef TESSERA_SKIP_IF_FORKS_ARE_UNSUPPORTED
#define TESSERA_SKIP_IF_FORKS_ARE_UNSUPPORTED()
#endif

pid_t StartChild(const std::function<bool()>& run) {
  const pid_t child = fork();
  if (child == 0) _exit(run() ? 0 : 1);
  return child;
}

bool Succeeded(pid_t child) {
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

class Guest : public testing::Test {
 protected:
  Result<std::unique_ptr<Client>> Connect(WithoutDaemon without = WithoutDaemon::kFail) const {
    return Client::Connect({.daemon = daemon_.address(), .without_daemon = without});
  }

  bool IsServed(Client& client) const {
    const Result<Texture> texture = client.CreateTexture(labels_.desc, labels_.Producer());
    return texture.ok() && client.RequireExact(std::vector<Page>{{*texture, 0, 1, 1}}, 60s).ok();
  }

  const LabelledTexture labels_{256, 256};
  Daemon daemon_{{"--budget=32M"}};
};

TEST(SharedLibrary, NeitherNeedsNorNamesGrpcProtobufOrAbseil) {
  for (const char* what : {"--dyn-syms", "--dynamic"}) {
    const Outcome listing = RunProgram({"readelf", "--wide", what, TESSERA_LIBRARY});
    EXPECT_THAT(listing.out, HasSubstr("nghttp2"));
    EXPECT_THAT(listing.out, Not(ContainsRegex("grpc|gpr_|protobuf|absl")));
  }
}

TEST_F(Guest, ParentAndForkedChildrenAreAllServed) {
  TESSERA_SKIP_IF_FORKS_ARE_UNSUPPORTED();
  std::unique_ptr<Client> parent = Must(Connect());
  ASSERT_TRUE(IsServed(*parent));
  const auto work = [&] {
    const bool refused = IsFailedPrecondition(parent->Sync(1s)) && !parent->stats().connected;
    const Result<std::unique_ptr<Client>> own = Connect();
    parent.reset();
    return refused && own.ok() && IsServed(**own);
  };
  const std::array children = {StartChild(work), StartChild(work), StartChild(work)};
  EXPECT_TRUE(IsServed(*parent));
  for (const pid_t child : children) EXPECT_TRUE(Succeeded(child));
  EXPECT_TRUE(IsServed(*parent));
  EXPECT_EQ(parent->stats().sessions, 1);
}

TEST_F(Guest, AForkedChildDoesNotKeepItsParentsSessionAlive) {
  std::unique_ptr<Client> parent = Must(Connect());
  ASSERT_TRUE(IsServed(*parent));
  const pid_t child = StartChild([] { return pause() == 0; });
  parent.reset();
  EXPECT_TRUE(Eventually([&] { return daemon_.status().clients().empty(); }));
  kill(child, SIGKILL);
  EXPECT_FALSE(Succeeded(child));
}

TEST_F(Guest, WithFewDescriptorsLeftACallSucceedsOrNamesTheCause) {
  TESSERA_SKIP_IF_FORKS_ARE_UNSUPPORTED();
  for (int left = 0; left < 10; ++left) {
    EXPECT_TRUE(Succeeded(StartChild([&] {
      const rlimit limit{256, 256};
      setrlimit(RLIMIT_NOFILE, &limit);
      while (dup(STDERR_FILENO) >= 0) {
      }
      for (int fd = 256 - left; fd < 256; ++fd) close(fd);
      const Result<std::unique_ptr<Client>> client = Connect();
      if (client.ok()) return left > 0 && IsServed(**client);
      return left < 9 && client.status().message().find("oo many open files") != std::string::npos;
    }))) << left
         << " descriptors left";
  }
}

// Each call here would otherwise wait for the daemon, which is continued only afterwards.
TEST_F(Guest, NothingWaitsForAFrozenDaemon) {
  const TempDir dir;
  ASSERT_OK(labels_.Write(dir / "a.tsr"));
  std::unique_ptr<Client> busy = Must(Connect());
  ASSERT_TRUE(IsServed(*busy));
  daemon_.process().Signal(SIGSTOP);
  auto failing = std::async(std::launch::async, [&] { return Connect().status(); });
  const std::unique_ptr<Client> late = Must(Connect(WithoutDaemon::kAttachLater));
  EXPECT_FALSE(late->stats().connected);
  EXPECT_EQ(failing.get().code(), ErrorCode::kUnavailable);
  for (int i = 0; i < 2000; ++i) EXPECT_OK(busy->OpenTexture(dir / "a.tsr"));
  busy.reset();
  daemon_.process().Signal(SIGCONT);
  EXPECT_TRUE(IsServed(*late));
}

TEST_F(Guest, ItsThreadsTakeNoneOfTheHostsSignals) {
  TESSERA_SKIP_IF_FORKS_ARE_UNSUPPORTED();
  EXPECT_TRUE(Succeeded(StartChild([&] {
    const std::unique_ptr<Client> client = Must(Connect());
    const bool served = IsServed(*client);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &fatal, nullptr);
    kill(getpid(), SIGUSR1);
    return served && client->Sync(60s).ok() && sigwaitinfo(&fatal, nullptr) == SIGUSR1;
  })));
}

}  // namespace
}  // namespace tessera::test
