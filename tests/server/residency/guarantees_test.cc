// Mip tails, pins and exact sets, on the core alone.
#include <random>

#include "common/format/format.h"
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
    opened = world.core().Open(client, TextureHandle{count},
                               IdOf(world.AddTexture({Format::kBc7}, 0, true, 256)));
  EXPECT_EQ(count - 1, (32U << 20) / (5 * 576));
  EXPECT_ERROR(opened, "would have 33554880 bytes");
  world.Settle();
  EXPECT_EQ(world.core().ledger().resident_pages(), (count - 1) * 5);
  EXPECT_LT(world.core().atlases().allocated(), 36U << 20);
}

TEST(Guarantees, APinThatCannotFitChangesNothingAndAPrefetchOnlyFillsTheCache) {
  World world(100 * kSlot);
  const TextureHandle texture = world.AddTexture();
  const ClientId client = world.AddClient({texture});
  EXPECT_ERROR(world.core().Pin(client, Pages(texture, 0, 51)), "943296 bytes");
  for (const WirePage page : Pages(texture, 0, 20))
    ASSERT_OK(world.core().Prefetch(client, {&page, 1}));
  world.Settle();
  EXPECT_EQ(world.core().counters().uploads, 20U);
  EXPECT_EQ(world.core().views().view(client).want_count, 0U);
  Want(world, client, Pages(texture, 0, 20));
  EXPECT_EQ(world.core().counters().hits, 20U);
}

TEST(Guarantees, ExactSetsThatDoNotFitTogetherTakeTurns) {
  World world(100 * kSlot);
  const TextureHandle texture = world.AddTexture();
  const std::array clients = {world.AddClient({texture}), world.AddClient({texture})};
  Want(world, world.AddClient({texture}), Pages(texture, 2000, 1000));
  world.Settle();
  ASSERT_OK(world.core().RequestExact(clients[0], ExactKind::kSet, 0, Pages(texture, 0, 70)));
  for (uint32_t id = 0; id < 10; ++id) {
    ASSERT_OK(world.core().RequestExact(clients[(id + 1) % 2], ExactKind::kSet, id + 1,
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
  std::vector<WirePage> TooMany() {
    std::vector<TextureHandle> mix = textures;
    for (int i = 0; i < 4; ++i) mix.push_back(textures[random() % textures.size()]);
    std::vector<WirePage> pages = Pages({}, 0, 1100);
    for (size_t i = 0; i < pages.size(); ++i) pages[i] = pages[i].In(mix[i % mix.size()]);
    return pages;
  }

  // Asks for the largest exact set that is not refused at once, and returns it.
  std::vector<WirePage> RequestLargestExactSet() {
    std::vector<WirePage> pages = TooMany();
    const auto refused = [&](size_t count) {
      EXPECT_OK(
          world.core().RequestExact(client, ExactKind::kSet, count, std::span(pages).first(count)));
      const std::optional<ExactAnswer> answer = world.core().TakeExactAnswer(client);
      return answer && !answer->status.ok();
    };
    size_t count = 0;
    for (size_t step = 1024; step > 0; step /= 2) {
      if (count + step <= pages.size() && !refused(count + step)) count += step;
    }
    pages.resize(count);
    EXPECT_OK(world.core().RequestExact(client, ExactKind::kSet, count, pages));
    return pages;
  }

  std::minstd_rand random;
  World world;
  std::vector<TextureHandle> textures;
  ClientId client{};
};

// Without padding, nothing that is guaranteed is ever unmapped on the way.
uint64_t GranuleOf(uint32_t seed) {
  return std::array<uint64_t, 4>{1, 1, 64 << 10, 128 << 10}[seed % 4];
}

TEST(Guarantees, TheLargestExactSetThatIsAcceptedArrivesWhole) {
  for (uint32_t seed = 0; seed < 1200; ++seed) {
    UsedPool pool(seed, GranuleOf(seed));
    const std::vector<WirePage> pages = pool.RequestLargestExactSet();
    pool.world.RunFor(20ms);
    ASSERT_FALSE(pages.empty()) << "seed " << seed;
    ASSERT_EQ(pool.world.answers(pool.client).size(), 1U) << "seed " << seed;
    EXPECT_OK(pool.world.answers(pool.client)[0].status);
    ASSERT_EQ(pool.world.CountMapped(pool.client, pages), pages.size()) << "seed " << seed;
  }
}

TEST(Guarantees, EveryPinThatIsAcceptedArrives) {
  for (uint32_t seed = 0; seed < 1200; ++seed) {
    UsedPool pool(seed, GranuleOf(seed));
    std::vector<WirePage> pinned;
    for (const WirePage page : pool.TooMany()) {
      if (!pool.world.core().Pin(pool.client, {&page, 1}).ok()) break;
      pinned.push_back(page);
      if (seed / 4 % 2 == 0) pool.world.Settle();
    }
    pool.world.RunFor(20ms);
    ASSERT_FALSE(pinned.empty()) << "seed " << seed;
    ASSERT_EQ(pool.world.CountMapped(pool.client, pinned), pinned.size()) << "seed " << seed;
    ASSERT_TRUE(GranuleOf(seed) > 1 || pool.world.core().repacker().rebuilds() == 0)
        << "seed " << seed;
  }
}

TEST(Guarantees, APageOfEveryFormatAndPageSizeFitsInTwiceItsBytes) {
  const auto fill = [](World& world) {
    std::vector<WirePage> pages;
    std::vector<TextureHandle> textures;
    for (const FormatInfo& format : AllFormats()) {
      for (uint32_t page_size = 16; page_size <= 512; page_size *= 2)
        pages.emplace_back(
            textures.emplace_back(world.AddTexture({format.format}, 0, true, 1024, page_size)), 0,
            0, 0);
    }
    const ClientId client = world.AddClient(textures);
    for (size_t count = 1; count <= pages.size(); ++count) {
      EXPECT_OK(
          world.core().RequestExact(client, ExactKind::kSet, count, std::span(pages).first(count)));
      world.Settle();
    }
    EXPECT_EQ(world.CountMapped(client, pages), pages.size());
    return world.core().views().view(client).wanted_bytes;
  };
  World roomy(uint64_t{2} << 30);
  const uint64_t bytes = fill(roomy);
  EXPECT_LE(roomy.core().atlases().allocated(), 2 * bytes);
  World tight(2 * bytes);
  fill(tight);
}

// Up to twenty formats in any proportion, again and again in one pool that views have used.
TEST(Guarantees, AnyMixFillsNineTenthsOfTheBudgetAndNoPinnedPageIsUnmapped) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    std::minstd_rand random(seed + 1);
    const uint64_t budget = (12 + random() % 24) << 20;
    World world(budget);
    std::vector<TextureHandle> textures;
    for (const FormatInfo& format : AllFormats().first(2 + seed % 19))
      textures.push_back(world.AddTexture({format.format}));
    const ClientId viewer = world.AddClient(textures);
    const ClientId client = world.AddClient(textures);
    world.core().Configure(client, 1, {.pins = 1});
    std::vector<WirePage> pinned;
    for (int round = 0; round < 6; ++round) {
      Want(world, viewer, Pages(textures[random() % textures.size()], 0, random() % 800));
      world.RunFor(40ms);
      // A few stay, scattered over the atlases.
      std::vector<WirePage> kept;
      for (const WirePage page : pinned) {
        if (random() % 16 == 0) {
          kept.push_back(page);
        } else {
          ASSERT_OK(world.core().Unpin(client, {&page, 1}));
        }
      }
      world.Settle();
      pinned = kept;
      std::vector<TextureHandle> mix;
      for (size_t i = 1 + random() % 30; i > 0; --i)
        mix.push_back(textures[random() % textures.size()]);
      uint64_t bytes = world.core().views().view(client).pinned_bytes;
      for (WirePage page : Pages({}, round % 2 * 4096, 4096)) {
        page = page.In(mix[random() % mix.size()]);
        if (std::ranges::count(kept, page) > 0) continue;
        bytes += world.core().ledger().BytesOf(page.In(IdOf(page.texture())));
        if (bytes > budget * 9 / 10) break;
        pinned.push_back(page);
      }
      ASSERT_OK(world.core().Pin(client, pinned)) << "seed " << seed;
      world.RunFor(40ms);
      ASSERT_EQ(world.CountMapped(client, pinned), pinned.size()) << "seed " << seed;
      ASSERT_EQ(world.lapses(), 0U) << "seed " << seed << ", round " << round;
    }
  }
}

TEST(Guarantees, TheBudgetThatARefusalNamesIsEnoughAndSoIsAnyLarger) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    UsedPool pool(seed, GranuleOf(seed));
    pool.world.core().Configure(pool.client, 1, {});
    const std::vector<WirePage> pages = pool.TooMany();
    const auto ask = [&]() -> Status {
      if (seed % 8 < 4) return pool.world.core().Pin(pool.client, pages);
      RETURN_IF_ERROR(pool.world.core().RequestExact(pool.client, ExactKind::kFrame, 1, pages));
      pool.world.RunFor(20ms);
      return std::exchange(pool.world.answers(pool.client), {}).at(0).status;
    };
    const std::string refusal = ask().message();
    const size_t named = refusal.find("needs a budget of ");
    ASSERT_NE(named, std::string::npos) << refusal;
    ASSERT_OK(pool.world.SetBudget(std::stoull(refusal.substr(named + 18)) + seed / 8 * 9973));
    ASSERT_OK(ask()) << "seed " << seed;
    pool.world.RunFor(20ms);
    ASSERT_EQ(pool.world.CountMapped(pool.client, pages), pages.size()) << "seed " << seed;
  }
}

TEST(Guarantees, APinWaitsForAFrameButIsRefusedBesideASetThatMayBeHeldForGood) {
  World world(100 * kSlot);
  const TextureHandle texture = world.AddTexture();
  const ClientId holder = world.AddClient({texture});
  const ClientId pinner = world.AddClient({texture});
  ASSERT_OK(world.core().RequestExact(holder, ExactKind::kSet, 1, Pages(texture, 0, 80)));
  EXPECT_ERROR(world.core().Pin(pinner, Pages(texture, 100, 40)),
               "needs a budget of 2219520 bytes");

  ASSERT_OK(world.core().RequestExact(holder, ExactKind::kSet, 2, {}));
  ASSERT_OK(world.core().RequestExact(holder, ExactKind::kFrame, 3, Pages(texture, 0, 80)));
  ASSERT_OK(world.core().Pin(pinner, Pages(texture, 100, 40)));
  world.Settle();
  EXPECT_EQ(world.CountMapped(holder, Pages(texture, 0, 80)), 80U);
  ASSERT_OK(world.core().RequestExact(holder, ExactKind::kFrame, 4, {}));
  ASSERT_OK(world.core().RequestExact(holder, ExactKind::kFrame, 5, Pages(texture, 0, 80)));
  world.Settle();
  EXPECT_EQ(world.CountMapped(pinner, Pages(texture, 100, 40)), 40U);
}

}  // namespace
}  // namespace tessera::test
