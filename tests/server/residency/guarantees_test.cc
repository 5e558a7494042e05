// Mip tails, pins and exact sets, on the core alone.
#include <random>

#include "tests/server/residency/world.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

using std::chrono_literals::operator""ms;

constexpr uint64_t kSlot = World::kSlotBytes;

TEST(Guarantees, TenThousandTailsTakeSmallSlotsAndOneTooManyIsRefusedWithItsBytes) {
  World world(64 << 20);
  const ClientId client = world.AddClient({});
  Status opened;
  uint32_t count = 0;
  for (; opened.ok(); ++count)
    opened = world.core().Open(client, count, world.AddTexture({Format::kBc7}, 0, true, 256));
  EXPECT_EQ(count - 1, (32U << 20) / (5 * 576));
  EXPECT_ERROR(opened, "would have 33554880 bytes");
  world.Settle();
  EXPECT_EQ(world.core().ledger().resident_pages(), (count - 1) * 5);
  EXPECT_LT(world.core().atlases().allocated(), 36U << 20);
}

TEST(Guarantees, APinThatCannotFitChangesNothingAndAPrefetchOnlyFillsTheCache) {
  World world(100 * kSlot);
  const uint32_t texture = world.AddTexture();
  const ClientId client = world.AddClient({texture});
  EXPECT_ERROR(world.core().Pin(client, Pages(texture, 0, 51)), "943296 bytes");
  for (const PageKey page : Pages(texture, 0, 20)) ASSERT_OK(world.core().Prefetch(client, page));
  world.Settle();
  EXPECT_EQ(world.core().counters().uploads, 20U);
  EXPECT_EQ(world.core().views().view(client).want_count, 0U);
  Want(world, client, Pages(texture, 0, 20));
  EXPECT_EQ(world.core().counters().hits, 20U);
}

TEST(Guarantees, ExactSetsThatDoNotFitTogetherTakeTurns) {
  World world(100 * kSlot);
  const uint32_t texture = world.AddTexture();
  const std::array clients = {world.AddClient({texture}), world.AddClient({texture})};
  Want(world, world.AddClient({texture}), Pages(texture, 2000, 1000));
  world.Settle();
  ASSERT_OK(world.core().RequestExact(clients[0], 0, Pages(texture, 0, 70)));
  for (uint32_t id = 0; id < 10; ++id) {
    ASSERT_OK(world.core().RequestExact(clients[(id + 1) % 2], id + 1,
                                        Pages(texture, (id + 1) * 70, 70)));
    world.Settle();
    ASSERT_EQ(world.answers(clients[id % 2]).size(), 1U);
    EXPECT_EQ(std::exchange(world.answers(clients[id % 2]), {})[0].id, id);
    EXPECT_EQ(world.CountMapped(clients[id % 2], Pages(texture, id * 70, 70)), 70U);
    EXPECT_TRUE(world.answers(clients[(id + 1) % 2]).empty());
  }
}

// A pool whose atlases some views have divided among up to three formats.
struct UsedPool {
  UsedPool(uint32_t seed, uint64_t granule_bytes, size_t most_formats = 3)
      : random(seed + 1), world((16 + random() % (32 << seed % 5)) * kSlot) {
    world.granule_bytes = granule_bytes;
    for (const Format format : {Format::kBc7, Format::kBc4, Format::kRgba8}) {
      if (textures.empty() || (random() % 4 != 0 && textures.size() < most_formats))
        textures.push_back(world.AddTexture({format}));
    }
    client = world.AddClient(textures);
    world.core().Configure(client, 1, {.pins = 1});
    for (int turn = 0; turn < 3; ++turn) {
      const auto view = Pages(textures[random() % textures.size()], 2048, random() % 500);
      Want(world, client, view);
      world.RunFor(20ms);
      if (random() % 2 == 0) Drop(world, client, view);
    }
  }

  // More pages than the pool holds, with the formats mixed in some proportion.
  std::vector<PageKey> TooMany() {
    std::vector<uint32_t> mix = textures;
    for (int i = 0; i < 4; ++i) mix.push_back(textures[random() % textures.size()]);
    std::vector<PageKey> pages = Pages(0, 0, 1100);
    for (size_t i = 0; i < pages.size(); ++i) pages[i] = pages[i].In(mix[i % mix.size()]);
    return pages;
  }

  // Asks for the largest exact set that is not refused at once, and returns it.
  std::vector<PageKey> RequestLargestExactSet() {
    std::vector<PageKey> pages = TooMany();
    const auto refused = [&](size_t count) {
      EXPECT_OK(world.core().RequestExact(client, count, std::span(pages).first(count)));
      const std::optional<ExactAnswer> answer = world.core().TakeExactAnswer(client);
      return answer && !answer->status.ok();
    };
    size_t count = 0;
    for (size_t step = 1024; step > 0; step /= 2) {
      if (count + step <= pages.size() && !refused(count + step)) count += step;
    }
    pages.resize(count);
    EXPECT_OK(world.core().RequestExact(client, count, pages));
    return pages;
  }

  std::minstd_rand random;
  World world;
  std::vector<uint32_t> textures;
  ClientId client{};
};

TEST(Guarantees, TheLargestExactSetThatIsAcceptedArrivesWhole) {
  for (uint32_t seed = 0; seed < 800; ++seed) {
    UsedPool pool = seed < 600 ? UsedPool(seed, 1) : UsedPool(seed, 128 << 10, 1);
    const std::vector<PageKey> pages = pool.RequestLargestExactSet();
    pool.world.RunFor(20ms);
    ASSERT_FALSE(pages.empty()) << "seed " << seed;
    ASSERT_EQ(pool.world.answers(pool.client).size(), 1U) << "seed " << seed;
    EXPECT_OK(pool.world.answers(pool.client)[0].status);
    ASSERT_EQ(pool.world.CountMapped(pool.client, pages), pages.size()) << "seed " << seed;
  }
}

TEST(Guarantees, EveryPinThatIsAcceptedArrives) {
  for (uint32_t seed = 0; seed < 600; ++seed) {
    UsedPool pool(seed, 1);
    std::vector<PageKey> pinned;
    for (const PageKey page : pool.TooMany()) {
      if (!pool.world.core().Pin(pool.client, {&page, 1}).ok()) break;
      pinned.push_back(page);
      if (seed % 2 == 0) pool.world.Settle();
    }
    pool.world.RunFor(20ms);
    ASSERT_FALSE(pinned.empty()) << "seed " << seed;
    ASSERT_EQ(pool.world.CountMapped(pool.client, pinned), pinned.size()) << "seed " << seed;
  }
}

TEST(Guarantees, AnExactSetThatPaddingLeavesNoRoomForIsRefusedAndLetGo) {
  int refusals = 0;
  for (uint32_t seed = 0; seed < 300; ++seed) {
    UsedPool pool(seed, 64 << 10);
    pool.RequestLargestExactSet();
    pool.world.RunFor(20ms);
    ASSERT_EQ(pool.world.answers(pool.client).size(), 1U) << "seed " << seed;
    const Status& answer = pool.world.answers(pool.client)[0].status;
    if (answer.ok()) continue;
    ++refusals;
    EXPECT_ERROR(answer, "have no room");
    EXPECT_THAT(pool.world.core().views().guaranteed(), testing::Each(0U));
  }
  EXPECT_GT(refusals, 0);
}

}  // namespace
}  // namespace tessera::test
