// Clients that go to the limits, or are suspended, keep their sessions.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <list>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/format/limits.h"
#include "tests/contention/tenant.h"
#include "tests/support/daemon.h"
#include "tests/support/must.h"
#include "tests/support/status.h"
#include "tools/inspect/private_daemon.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

bool AwaitWords(const std::list<Program>& programs, const char* words) {
  return Eventually([&] {
    return std::ranges::all_of(programs, [&](const Program& program) {
      return absl::StrContains(program.out(), words) || !program.err().empty();
    });
  });
}

TEST(Sessions, TheMostPagesThatMayBeRequestedKeepItAndOneMoreIsRefused) {
  const Daemon daemon({"--budget=2M"});
  Tenant tenant(daemon.address(), "greedy");
  // With a tail and a pin beside them, which must not count.
  TextureDesc desc = Grid(2048, 1025);
  desc.mips = 0;
  const std::vector<Page> pages = FirstPages(tenant.Create(desc), kMaxPagesInView + 1, 2048);
  ASSERT_OK(tenant->Pin({tenant.Create(Grid(2, 2))}));
  ASSERT_OK(tenant->Request(std::span(pages).first(kMaxPagesInView)));
  EXPECT_ERROR(tenant->Request(std::span(pages).last(1)), "at most 2097152 pages");
  EXPECT_OK(tenant->Request(std::span(pages).first(1), 7));
  ASSERT_OK(tenant->Sync(5 * kPatience));

  EXPECT_OK(tenant->Release(std::span(pages).first(1)));
  EXPECT_OK(tenant->Request(std::span(pages).last(1)));
  EXPECT_OK(tenant->RequireExact(std::span(pages).first(1), kPatience));
  EXPECT_EQ(tenant.errors(), "");
  EXPECT_EQ(tenant->stats().sessions, 1U);
}

TEST(Sessions, TheMostTexturesThatMayBeOpenKeepItAndOneMoreIsRefused) {
  const Daemon daemon({"--budget=2M"});
  Tenant tenant(daemon.address(), "greedy");
  Texture last;
  for (uint32_t i = 0; i < kMaxOpenTextures; ++i) last = tenant.Create(Grid(1, 1));
  EXPECT_ERROR(tenant->OpenNamed("one more"), "at most 131072 textures");
  ASSERT_OK(tenant->CloseTexture(last));
  const Page page{tenant.Create(Grid(1, 1))};
  EXPECT_OK(tenant->Sync(5 * kPatience));
  EXPECT_OK(tenant->RequireExact({&page, 1}, kPatience));
  EXPECT_EQ(tenant->stats().sessions, 1U);
}

TEST(Sessions, OpeningManyTimesTheDaemonsLimitAtOnceIsRefusedTextureByTexture) {
  constexpr int kLimit = 10;
  const TempDir dir;
  WriteNoise(dir / "a.tsr", Grid(1, 1), 1);
  Program daemon({"../tests/bin/limited-tesserad", "--budget=2M", "--dir", dir / "run",
                  absl::StrCat("--max-textures=", kLimit)});
  ASSERT_OK(AwaitDaemon(daemon.process(), dir / "run"));
  Tenant tenant({dir / "run"}, "greedy");
  ASSERT_OK(tenant->Sync(kPatience));
  daemon.process().Signal(SIGSTOP);
  std::vector<Texture> textures(100 * kLimit);
  for (size_t i = 0; i < textures.size(); ++i)
    textures[i] = i % 2 ? tenant.Create(Grid(1, 1)) : Must(tenant->OpenTexture(dir / "a.tsr"));
  daemon.process().Signal(SIGCONT);
  EXPECT_ERROR(tenant->Sync(kPatience / 6), "at most 10 textures");
  std::erase_if(textures, [&](Texture texture) { return !tenant->Describe(texture).ok(); });
  EXPECT_EQ(textures.size(), kLimit);
  EXPECT_EQ(tenant->stats().sessions, 1U);
}

// The parameter is the number of clients. The kernel counts their descriptors in flight together.
class OrdinaryUser : public testing::TestWithParam<int> {};

TEST_P(OrdinaryUser, ClientsThatOpen400FilesEachKeepTheirSessions) {
  const TempDir files;
  WriteNoise(files / "0", Grid(1, 1), 1);
  for (int i = 1; i < 400; ++i) fs::copy_file(files / "0", files / std::to_string(i));
  Daemon daemon(
      {"--budget=16M", absl::StrCat("--group=", geteuid() == 0 ? kOrdinaryUser : getegid())});
  fs::permissions(fs::path(daemon.address().dir).parent_path(), fs::perms::others_exec,
                  fs::perm_options::add);
  ASSERT_EQ(RunProgram({"chmod", "-R", "a+rX", files.path()}).exit_code, 0);

  std::list<Program> clients;
  for (int i = 0; i < GetParam(); ++i) {
    clients.emplace_back(std::vector<std::string>{"../tests/bin/contender", "open",
                                                  daemon.address().dir, files.path()});
  }
  ASSERT_TRUE(AwaitWords(clients, "connected"));
  // So that all that they pass stays in flight.
  daemon.process().Signal(SIGSTOP);
  for (Program& client : clients) client.process().Signal(SIGUSR1);
  ASSERT_TRUE(AwaitWords(clients, "opened"));
  daemon.process().Signal(SIGCONT);
  for (Program& client : clients) {
    const Outcome outcome = client.Finish();
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_THAT(outcome.out, testing::HasSubstr("sessions 1\n")) << outcome.err;
  }
}

INSTANTIATE_TEST_SUITE_P(Clients, OrdinaryUser, testing::Values(8, 40));

TEST(Sessions, SuspendingEverythingForLongerThanTheLeaseRevokesNobody) {
  Daemon daemon({"--budget=2M", "--lease=1"});
  std::list<Program> clients;
  for (int i = 0; i < 3; ++i) {
    clients.emplace_back(
        std::vector<std::string>{"../tests/bin/contender", "flood", daemon.address().dir, "400"});
  }
  ASSERT_TRUE(AwaitWords(clients, "flooding"));
  Tenant tenant(daemon.address(), "needy");
  const std::vector<Page> pages = FirstPages(tenant.Create(Grid(32, 32)), 280);
  // Asks for the slots that the stopped clients have.
  const auto stop_clients_and_press = [&] {
    EXPECT_OK(tenant->RequireExact({}, kPatience));
    const uint64_t before = daemon.status().evictions();
    EXPECT_TRUE(Eventually([&] { return daemon.status().evictions() > before + 1000; }));
    for (Program& client : clients) client.process().Signal(SIGSTOP);
    return std::async(std::launch::async, [&] { return tenant->RequireExact(pages, kPatience); });
  };

  // With a lead, the daemon already waits for the clients, and is awake before them again.
  for (const milliseconds lead : {milliseconds(0), milliseconds(200)}) {
    std::future<Status> set = stop_clients_and_press();
    std::this_thread::sleep_for(lead);
    daemon.process().Signal(SIGSTOP);
    std::this_thread::sleep_for(milliseconds(1300));
    daemon.process().Signal(SIGCONT);
    std::this_thread::sleep_for(lead / 2);
    for (Program& client : clients) client.process().Signal(SIGCONT);
    EXPECT_OK(set.get());
  }
  EXPECT_EQ(daemon.status().revocations(), 0U);

  // The same pressure does revoke clients that stop while the daemon runs, unless they happen to
  // stop with few slots.
  EXPECT_TRUE(Eventually([&] {
    EXPECT_OK(stop_clients_and_press().get());
    for (Program& client : clients) client.process().Signal(SIGCONT);
    return daemon.status().revocations() > 0;
  }));
}

}  // namespace
}  // namespace tessera::test
