// Whole textures in the one budget, on the core alone.
#include <random>
#include <regex>

#include "tests/server/residency/world.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

using std::chrono_literals::operator""s;
using testing::ElementsAre;
constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kSlot = World::kSlotBytes;

// A client's holder has the client's number.
Result<WholeId> Open(World& world, ClientId client, uint64_t content, uint64_t bytes) {
  return world.core().wholes().Open(
      HolderId{Raw(client)}, client,
      {.key = {.content = {content, bytes}}, .bytes = bytes, .alignment = 1024});
}

void Close(World& world, ClientId client, WholeId texture) {
  world.core().wholes().Close(HolderId{Raw(client)}, texture);
}

// Returns whether it is resident.
bool Supply(World& world, WholeId texture) {
  Wholes& wholes = world.core().wholes();
  if (!wholes.HasMemory(texture)) return false;
  if (!wholes.textures().at(texture).resident) {
    wholes.BeginWriting(texture);
    wholes.EndWriting(texture, true);
  }
  return true;
}

WholeId Load(World& world, ClientId client, uint64_t content, uint64_t bytes) {
  const Result<WholeId> texture = Open(world, client, content, bytes);
  if (!texture.ok()) throw std::runtime_error(texture.status().message());
  world.Settle();
  EXPECT_TRUE(Supply(world, *texture));
  return *texture;
}

uint64_t NamedBudget(const Status& refusal) {
  std::smatch match;
  if (!std::regex_search(refusal.message(), match, std::regex(R"(needs a budget of (\d+) bytes)")))
    throw std::runtime_error("no budget is named: " + refusal.message());
  return std::stoull(match[1]);
}

TEST(Wholes, PagesMakeWayForOneAndTakeItsRoomBackOnceItIsOnlyCached) {
  World world(32 * kMiB);
  const TextureHandle paged = world.AddTexture();
  const ClientId viewer = world.AddClient({paged});
  const ClientId simulator = world.AddClient({});
  const std::vector<WirePage> view = Pages(paged, 0, 1500);
  Want(world, viewer, view);
  world.RunFor(1s);
  ASSERT_EQ(world.CountMapped(viewer, view), view.size());

  ASSERT_OK_AND_ASSIGN(const WholeId whole, Open(world, simulator, 1, 20 * kMiB));
  world.Schedule();
  EXPECT_FALSE(Supply(world, whole)) << "the atlases have not gone yet";
  world.RunFor(1s);
  EXPECT_TRUE(Supply(world, whole));
  EXPECT_NEAR(world.CountMapped(viewer, view) * kSlot, 11 * kMiB, kMiB);

  Close(world, simulator, whole);
  world.RunFor(1s);
  EXPECT_EQ(world.CountMapped(viewer, view), view.size());
  EXPECT_EQ(world.core().wholes().figures().evictions, 1);
}

TEST(Wholes, TheCacheGivesUpTheOldestFirstAndAllWhenIdle) {
  World world(32 * kMiB);
  const ClientId client = world.AddClient({});
  for (const uint64_t content : {1, 2, 3, 1, 4, 1, 3})
    Close(world, client, Load(world, client, content, 10 * kMiB));
  const Wholes::Figures& figures = world.core().wholes().figures();
  EXPECT_EQ(figures.uploads, 4);
  EXPECT_EQ(figures.cached_bytes, 30 * kMiB);
  world.RunFor(31s);
  EXPECT_EQ(figures.block_bytes, 0);
  EXPECT_EQ(world.core().NextDeadline(), std::nullopt);
}

TEST(Wholes, TheBudgetThatARefusalNamesIsEnoughEitherWay) {
  World world(16 * kMiB);
  const TextureHandle paged = world.AddTexture();
  const ClientId client = world.AddClient({paged});
  ASSERT_OK(world.core().Pin(client, Pages(paged, 0, 400)));
  const Status whole = Open(world, client, 1, 12 * kMiB).status();
  ASSERT_OK(world.SetBudget(NamedBudget(whole) - 1));
  EXPECT_ERROR(Open(world, client, 1, 12 * kMiB), "the whole textures cannot fit");
  ASSERT_OK(world.SetBudget(NamedBudget(whole)));
  Load(world, client, 1, 12 * kMiB);
  EXPECT_ERROR(world.SetBudget(18 * kMiB), "whole textures, tails, pins and exact sets need");

  ASSERT_OK(world.SetBudget(NamedBudget(world.core().Pin(client, Pages(paged, 400, 100)))));
  ASSERT_OK(world.core().Pin(client, Pages(paged, 400, 100)));
  world.RunFor(3s);
  EXPECT_EQ(world.CountMapped(client, Pages(paged, 0, 500)), 500);
}

TEST(Wholes, ACapCountsASharedTextureInFull) {
  World world(32 * kMiB);
  const ClientId capped = world.AddClient({});
  world.core().Configure(capped, 1, {.wholes = 0.25});
  Load(world, world.AddClient({}), 1, 10 * kMiB);
  EXPECT_ERROR(Open(world, capped, 1, 10 * kMiB), "its cap is 0.25 of the budget");
  EXPECT_OK(Open(world, capped, 2, 8 * kMiB));
}

TEST(Wholes, HoldersDivideItsCostAndGetFewerPagesForIt) {
  World world(40 * kMiB);
  const TextureHandle paged = world.AddTexture();
  const std::array clients = {world.AddClient({paged}), world.AddClient({paged}),
                              world.AddClient({paged})};
  Load(world, clients[0], 1, 16 * kMiB);
  Load(world, clients[1], 1, 16 * kMiB);
  for (uint32_t i = 0; i < clients.size(); ++i)
    Want(world, clients[i], Pages(paged, 1000 * i, 1000));
  world.RunFor(5s);
  const auto paid = [&](size_t i) { return world.core().views().view(clients[i]).paid_bytes; };
  EXPECT_NEAR(paid(0), paid(1), kMiB);
  EXPECT_NEAR(paid(0) + 8 * kMiB, paid(2), kMiB);
  EXPECT_EQ(world.core().wholes().figures().saved_bytes, 16 * kMiB);
}

TEST(Wholes, OneWaitsForARunningExactFrameAndTheNextFrameForIt) {
  World world(16 * kMiB);
  const TextureHandle paged = world.AddTexture();
  const ClientId first = world.AddClient({paged});
  const ClientId second = world.AddClient({paged});
  const ClientId holder = world.AddClient({});
  const std::vector<WirePage> frame = Pages(paged, 0, 600);
  ASSERT_OK(world.core().RequestExact(first, ExactKind::kFrame, 1, frame));
  world.Settle();
  ASSERT_OK(world.core().RequestExact(second, ExactKind::kFrame, 1, Pages(paged, 600, 600)));
  ASSERT_OK_AND_ASSIGN(const WholeId whole, Open(world, holder, 1, 10 * kMiB));
  world.RunFor(1s);
  EXPECT_FALSE(Supply(world, whole));
  EXPECT_EQ(world.CountMapped(first, frame), frame.size());

  ASSERT_OK(world.core().RequestExact(first, ExactKind::kFrame, 2, {}));
  world.RunFor(1s);
  EXPECT_TRUE(Supply(world, whole));
  const ExactWait wait = world.core().exact().WaitOf(second).value_or(ExactWait());
  EXPECT_THAT(wait.holders, ElementsAre(holder));
  Close(world, holder, whole);
  world.RunFor(1s);
  ASSERT_EQ(world.answers(second).size(), 1);
  EXPECT_OK(world.answers(second)[0].status);
}

TEST(Wholes, AFullDeviceCostsTheCacheAndThenTheTexture) {
  World world(64 * kMiB);
  world.device_bytes = 16 * kMiB;
  const ClientId client = world.AddClient({});
  Close(world, client, Load(world, client, 1, 10 * kMiB));
  Load(world, client, 2, 10 * kMiB);
  ASSERT_OK_AND_ASSIGN(const WholeId third, Open(world, client, 3, 10 * kMiB));
  world.Settle();
  EXPECT_ERROR(world.core().wholes().textures().at(third).failure, "full");
  Close(world, client, third);
  EXPECT_EQ(world.core().atlases().loan(), 10 * kMiB);
}

TEST(Wholes, TenThousandSmallOnesTakeFewBlocksAndLittleMoreThanTheirSize) {
  World world(1024 * kMiB);
  const ClientId client = world.AddClient({});
  for (uint64_t content = 0; content < 10'000; ++content)
    Load(world, client, content, 1024 * (1 + content % 43));
  const Wholes::Figures& figures = world.core().wholes().figures();
  EXPECT_LE(figures.blocks, 40);
  EXPECT_LE(figures.block_bytes, figures.bytes + figures.bytes / 8);
}

// The world checks the budget at every allocation.
TEST(Wholes, NoTwoOverlapAndEveryAcceptedOneArrivesAmongPagesFramesAndCuts) {
  for (uint32_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    World world(24 * kMiB);
    const std::array paged = {world.AddTexture({Format::kBc7}, 11),
                              world.AddTexture({Format::kBc4, Format::kBc5}, 11)};
    const std::array clients = {world.AddClient({paged[0], paged[1]}),
                                world.AddClient({paged[0], paged[1]})};
    const Wholes& wholes = world.core().wholes();
    std::vector<std::pair<ClientId, WholeId>> open;
    for (int step = 0; step < 1500; ++step) {
      const ClientId client = clients[random() % 2];
      const std::vector<WirePage> pages =
          Pages(paged[random() % 2], random() % 900, random() % 300);
      const uint32_t action = random() % 16;
      const uint64_t content = random() % 60;
      if (action < 5) {
        const Result<WholeId> whole =
            Open(world, client, content, content < 6 ? (2 + content) * kMiB : 7001 * content);
        if (whole.ok()) open.emplace_back(client, *whole);
      } else if (action < 10 && !open.empty()) {
        std::swap(open[random() % open.size()], open.back());
        Close(world, open.back().first, open.back().second);
        open.pop_back();
      } else if (action < 13) {
        (action == 10 ? Drop : Want)(world, client, pages);
      } else if (action == 13) {
        ASSERT_OK(world.core().RequestExact(client, ExactKind::kFrame, step, pages));
      } else if (action == 14) {
        world.SetBudget((8 + random() % 24) * kMiB).IgnoreError();
      }
      world.Advance(Time(random() % 50'000));
      random() % 3 == 0 ? world.Settle() : static_cast<void>(world.Schedule());
      if (!open.empty()) Supply(world, open[random() % open.size()].second);

      std::map<BlockPlace, uint64_t> places;
      for (const auto& [id, texture] : wholes.textures())
        ASSERT_TRUE(places.emplace(texture.place, texture.request.bytes).second);
      BlockPlace end;
      for (const auto& [place, bytes] : places) {
        ASSERT_TRUE(end <= place && place.offset % 1024 == 0);
        end = {place.block, place.offset + bytes};
        if (world.block_bytes().contains(place.block)) {
          ASSERT_LE(end.offset, world.block_bytes().at(place.block));
        }
      }
    }
    world.RunFor(20s);
    for (const auto& [client, whole] : open) EXPECT_TRUE(Supply(world, whole));
    for (const ClientId client : clients) world.core().wholes().RemoveHolder(HolderId{Raw(client)});
    world.RunFor(31s);
    EXPECT_EQ(world.core().atlases().loan(), 0);
    EXPECT_TRUE(wholes.textures().empty() && world.block_bytes().empty());
    EXPECT_EQ(world.core().views().view(clients[0]).whole_share, 0);
  }
}

}  // namespace
}  // namespace tessera::test
