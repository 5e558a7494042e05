// Several clients under one budget.
#include "tests/support/daemon.h"
#include "tests/support/renderer.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

std::vector<Page> AllOfMipZero(Texture texture, const LabelledTexture& labels) {
  std::vector<Page> pages;
  const TextureLayout::Level level = labels.layout().level(0);
  pages.reserve(level.pages_x * level.pages_y);
  for (uint32_t i = 0; i < level.pages_x * level.pages_y; ++i)
    pages.push_back({texture, 0, i % level.pages_x, i / level.pages_x});
  return pages;
}

// Asks for every page of a texture of its own.
std::unique_ptr<Client> Flood(const Daemon& daemon, uint32_t seed) {
  auto client = Must(Client::Connect({.label = "flood", .daemon = daemon.address()}));
  const LabelledTexture labels(2048, 2048, seed);
  EXPECT_OK(client->Request(
      AllOfMipZero(Must(client->CreateTexture(labels.desc, labels.Producer())), labels), 7));
  return client;
}

// Blends two mips of an odd-sized texture.
std::vector<Probe::Color> RenderExactly(Renderer& renderer, Texture texture, float shift) {
  std::vector<Probe::Sample> samples;
  for (int y = 0; y < 64; ++y) {
    for (int x = 0; x < 64; ++x)
      samples.push_back({texture.index, 0, shift + x / 200.0F, y / 200.0F, y / 20.0F});
  }
  while (true) {
    std::vector<Probe::Color> colors = Must(renderer.probe().Run(samples, Feedback::kExact));
    if (Must(renderer->FinishExactFrame(kPatience))) return colors;
  }
}

TEST(Sharing, AnExactRenderGivesTheSameBytesAloneAndBesideFifteenFloods) {
  const LabelledTexture labels(1001, 777);
  std::vector<std::vector<Probe::Color>> frames;
  for (const uint32_t floods : {0, 15}) {
    // The atlases differ too.
    const Daemon daemon({floods == 0 ? "--budget=512M" : "--budget=2M"});
    std::vector<std::unique_ptr<Client>> others(floods);
    for (uint32_t seed = 0; seed < floods; ++seed) others[seed] = Flood(daemon, seed + 10);
    Renderer renderer(daemon.address());
    const Texture texture = Must(renderer->CreateTexture(labels.desc, labels.Producer()));
    for (const float shift : {0.0F, 0.4F, 0.8F})
      frames.push_back(RenderExactly(renderer, texture, shift));
    EXPECT_FALSE(renderer->stats().last_frame.degraded);
  }
  for (int frame = 0; frame < 3; ++frame) EXPECT_TRUE(frames[frame] == frames[frame + 3]);
  EXPECT_FALSE(frames[0] == frames[1]);
}

TEST(Sharing, AModestViewIsSharpBesideAFloodAndALargeOneKnowsThatItIsNot) {
  const Daemon daemon({"--budget=2M"});
  const std::unique_ptr<Client> flood = Flood(daemon, 9);
  ASSERT_TRUE(
      Eventually([&] { return flood->stats().mapped_pages > 100 && flood->stats().mip_bias > 0; }));
  const LabelledTexture labels(1024, 1024);
  Renderer renderer(daemon.address());
  const Texture texture = Must(renderer->CreateTexture(labels.desc, labels.Producer()));
  const auto modest = Renderer::Pages(texture, labels, {0, 0, 0, 8, 8});
  EXPECT_TRUE(renderer.DrawUntilSharp(labels, modest));

  const auto large = Renderer::Pages(texture, labels, {0, 0, 0, 32, 32});
  EXPECT_TRUE(Eventually([&] {
    return renderer.Draw(labels, large).coarser > 0 && renderer->stats().mip_bias > 0 &&
           renderer->stats().last_frame.degraded;
  }));
  EXPECT_TRUE(renderer.DrawUntilSharp(labels, modest));
}

TEST(Sharing, TheBudgetChangesLiveWithNoWrongPixel) {
  const Daemon daemon({"--budget=32M"});
  const LabelledTexture labels(1024, 1024);
  Renderer renderer(daemon.address());
  const auto view = Renderer::Pages(Must(renderer->CreateTexture(labels.desc, labels.Producer())),
                                    labels, {0, 0, 0, 24, 24});
  for (const uint64_t budget : {1 << 20, 256 << 10, 3 << 20}) {
    ASSERT_TRUE(renderer.DrawUntilSharp(labels, view));
    ASSERT_OK(daemon.SetBudget(budget));
    EXPECT_TRUE(Eventually([&] {
      return renderer.Draw(labels, view).coarser > 0 && daemon.status().pool_bytes() <= budget;
    }));
    ASSERT_OK(daemon.SetBudget(32 << 20));
  }
}

TEST(Sharing, PinsHoldUnderPressureAndOneThatCannotFitIsRefusedWithItsBytes) {
  const Daemon daemon({"--budget=2M"});
  const LabelledTexture labels(1024, 1024);
  Renderer renderer(daemon.address());
  const Texture texture = Must(renderer->CreateTexture(labels.desc, labels.Producer()));
  ASSERT_OK(renderer->Pin({texture}));
  EXPECT_ERROR(renderer->Sync(kPatience), "needs a budget of");
  const Region corner{texture, 0, 0, 0.25F, 0.25F};
  ASSERT_OK(renderer->Pin(corner));
  ASSERT_OK(renderer->Sync(kPatience));
  const auto view = Renderer::Pages(texture, labels, {0, 0, 0, 8, 8});
  ASSERT_TRUE(Eventually([&] { return renderer.Draw(labels, view, Feedback::kNone).sharp(); }));

  std::vector<std::unique_ptr<Client>> floods(6);
  for (uint32_t seed = 0; seed < floods.size(); ++seed) floods[seed] = Flood(daemon, seed + 10);
  EXPECT_TRUE(Eventually([&] {
    return renderer.Draw(labels, view, Feedback::kNone).sharp() &&
           floods.back()->stats().mapped_pages > 10;
  }));
  ASSERT_OK(renderer->Unpin(corner));
  EXPECT_TRUE(Eventually([&] { return renderer->stats().mapped_pages == 5; }));
}

TEST(Sharing, APrefetchMakesHitsAndAnIdleDaemonGivesTheMemoryBack) {
  const Daemon daemon({"--budget=16M", "--idle-time=1"});
  const LabelledTexture labels(512, 512);
  Renderer renderer(daemon.address());
  const Texture texture = Must(renderer->CreateTexture(labels.desc, labels.Producer()));
  ASSERT_OK(renderer->Prefetch({texture}));
  ASSERT_TRUE(
      Eventually([&] { return daemon.status().resident_pages() == labels.layout().page_count(); }));
  ASSERT_OK(renderer->RequireExact(AllOfMipZero(texture, labels), kPatience));
  EXPECT_EQ(daemon.status().misses(), 0U);
  ASSERT_OK(renderer->CloseTexture(texture));
  EXPECT_TRUE(Eventually([&] { return daemon.status().pool_bytes() == 0; }));
}

}  // namespace
}  // namespace tessera::test
