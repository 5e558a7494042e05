// The limits that docs/operations.md states, met by a daemon that has little memory to spare.
#include <sys/resource.h>

#include "absl/strings/str_cat.h"
#include "common/format/rank.h"
#include "common/ipc/wire.h"
#include "tests/support/daemon.h"
#include "tests/support/must.h"
#include "tests/support/raw_client.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

// Pages that fit in one message.
constexpr uint32_t kPagesAtOnce = 400'000;
constexpr uint32_t kPagesAcross = 4096;

class Limits : public testing::Test {
 protected:
  // The bystander's session must outlast whatever the test does.
  ~Limits() override { Ping(*bystander_); }

  std::unique_ptr<RawClient> Connect() const {
    auto client = std::make_unique<RawClient>(daemon_.address().dir);
    client->Hello(client->greeting().token());
    return client;
  }

  // With texture 1 open, of 16 M pages.
  std::unique_ptr<RawClient> ConnectWithVastTexture() const {
    std::unique_ptr<RawClient> client = Connect();
    client->Send(
        "create_texture { texture: 1 layout { width: 131072 height: 131072 page_size: 32 mips: 1 "
        "layers { format: 1 } } }");
    Ping(*client);
    return client;
  }

  static void Ping(RawClient& client) {
    client.Send("ping: 1");
    client.ReadUntil([](const v1::DaemonMessage& message) {
      return std::ranges::any_of(message.notices(), &v1::Notice::has_pong);
    });
  }

  static void SendMessageOf(size_t mebibytes, RawClient& client) {
    v1::ClientMessage message;
    message.add_commands()->mutable_change_view()->mutable_ranks()->resize(mebibytes << 20);
    client.Send(message);
  }

  static void AddPages(uint32_t first, google::protobuf::RepeatedField<uint64_t>& pages) {
    for (uint32_t page = first; page < first + kPagesAtOnce; ++page)
      pages.Add(PageKey(1, 0, page % kPagesAcross, page / kPagesAcross).bits());
  }

  // From now on, the daemon dies if it takes this much more. A sanitizer's allocator has its own
  // ideas of that, so there only the refusals are checked.
  void CapMemory([[maybe_unused]] uint64_t mebibytes) {
#ifndef TESSERA_SANITIZED
    const pid_t pid = daemon_.process().pid();
    const std::string status = ReadFile(absl::StrCat("/proc/", pid, "/status"));
    const rlim_t bytes =
        (std::stoull(status.substr(status.find("VmData:") + 7)) << 10) + (mebibytes << 20);
    const rlimit cap{bytes, bytes};
    ASSERT_EQ(prlimit(pid, RLIMIT_DATA, &cap, nullptr), 0);
#endif
  }

  Daemon daemon_{{"--budget=16M"}};
  std::unique_ptr<RawClient> bystander_ = Connect();
};

TEST_F(Limits, AMessageFarBeyondTheLimitEndsOnlyItsSession) {
  const auto client = Connect();
  Ping(*client);
  SendMessageOf(128, *client);
  EXPECT_ERROR(FromWire(Must(client->side().Receive(kPatience))->message.ended()), "too large");
}

// gRPC takes in all of a message before it looks at its size. At its quota it cancels streams,
// those of older connections first, so here alone the bystander has to connect again.
TEST_F(Limits, AMessageLargerThanTheDaemonsMemoryIsCutOffAtTheQuota) {
  const auto client = Connect();
  Ping(*client);
  CapMemory(256 + 64);
  SendMessageOf(400, *client);
  EXPECT_ERROR(FromWire(Must(client->side().Receive(kPatience))->message.ended()), "too large");
  bystander_ = Connect();
}

TEST_F(Limits, AMessageOfTooManyCommandsIsRefused) {
  const auto client = Connect();
  CapMemory(64);  // It is parsed first, and a command of four bytes takes about 64.
  v1::ClientMessage message;
  for (int i = 0; i < kMaxClientMessageBytes / 8; ++i) message.add_commands()->set_pong(true);
  client->Send(message);
  EXPECT_ERROR(client->Finish(), "at most 16384 commands");
}

TEST_F(Limits, ATextureTooLargeIsRefusedAndTheLargestCostsLittle) {
  const auto client = ConnectWithVastTexture();
  CapMemory(32);
  const auto create = [&](uint32_t texture, uint32_t size) {
    client->Send(absl::StrCat("create_texture { texture: ", texture, " layout { width: ", size,
                              " height: ", size, " page_size: 128 layers { format: 1 } } }"));
  };
  create(2, 4'194'304);
  Ping(*client);
  EXPECT_EQ(daemon_.status().textures(), 2U);
  create(3, 4'194'305);
  EXPECT_ERROR(client->Finish(), "1 to 4194304 texels");
}

TEST_F(Limits, PinsAndExactSetsBeyondTheBudgetAreRefused) {
  const auto client = ConnectWithVastTexture();
  CapMemory(32);
  v1::ClientMessage message;
  v1::Command& command = *message.add_commands();
  AddPages(0, *command.mutable_pin()->mutable_pages());
  client->Send(message);
  const v1::DaemonMessage pinned =
      client->ReadUntil([](const v1::DaemonMessage& any) { return !any.notices().empty(); });
  EXPECT_ERROR(FromWire(pinned.notices(0).pinned()), "the pinned pages cannot fit");
  AddPages(0, *command.mutable_exact()->mutable_pages());
  client->Send(message);
  const v1::DaemonMessage exact =
      client->ReadUntil([](const v1::DaemonMessage& any) { return !any.exact_answers().empty(); });
  EXPECT_ERROR(FromWire(exact.exact_answers(0).refusal()), "the exact frame's pages cannot fit");
}

TEST_F(Limits, TheRequestBeyondTwoMillionIsRefused) {
  const auto client = ConnectWithVastTexture();
  CapMemory(512);
  for (uint32_t first = 0; first <= 2'097'152; first += kPagesAtOnce) {
    v1::ClientMessage message;
    v1::ChangeView& change = *message.add_commands()->mutable_change_view();
    AddPages(first, *change.mutable_wanted());
    change.mutable_ranks()->assign(kPagesAtOnce, MakeRank(0, 1));
    client->Send(message);
  }
  EXPECT_ERROR(client->Finish(), "at most 2097152 pages");
  EXPECT_EQ(daemon_.status().misses(), 2'097'152U);
}

TEST_F(Limits, TheTextureBeyondTheLimitIsRefusedAndTheSessionGoesOn) {
  constexpr uint32_t kLimit = 131'072;
  const auto client = ConnectWithVastTexture();
  CapMemory(256);
  uint32_t refused = 0;
  for (uint32_t last = 1; last <= kLimit;) {
    v1::ClientMessage message;
    for (int i = 0; i < 2048; ++i) {
      v1::CreateTexture& create = *message.add_commands()->mutable_create_texture();
      create.set_texture(++last);
      *create.mutable_layout() =
          ToWire(TextureDesc{.width = 256, .height = 256, .mips = 1, .layers = {{Format::kBc7}}});
    }
    client->Send(message);
    client->ReadUntil([&](const v1::DaemonMessage& answer) {
      for (const v1::Notice& notice : answer.notices()) {
        if (!notice.opened().has_refusal()) continue;
        EXPECT_ERROR(FromWire(notice.opened().refusal()), "at most 131072 textures");
        ++refused;
      }
      return !answer.notices().empty() && answer.notices().rbegin()->opened().texture() == last;
    });
  }
  EXPECT_EQ(refused, 1U);
  EXPECT_EQ(daemon_.status().textures(), kLimit);
  Ping(*client);
}

TEST_F(Limits, TheClientBeyondTheLimitIsRefused) {
  CapMemory(64);
  std::vector<std::unique_ptr<RawClient>> clients;
  while (clients.size() + 1 < 256) Ping(*clients.emplace_back(Connect()));
  EXPECT_THAT([&] { Connect(); }, testing::ThrowsMessage<std::runtime_error>(
                                      testing::HasSubstr("at most 256 clients")));
}

}  // namespace
}  // namespace tessera::test
