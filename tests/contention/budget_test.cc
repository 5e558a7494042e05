// Memory follows use, whatever the mix of formats and page sizes.
#include <regex>

#include "absl/strings/str_cat.h"
#include "common/format/texture_layout.h"
#include "tests/contention/tenant.h"
#include "tests/support/daemon.h"
#include "tests/support/must.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

struct Shape {
  Format format;
  uint32_t page_size;

  TextureDesc Row(uint32_t pages) const { return Grid(pages, 1, format, page_size); }
  uint64_t bytes() const { return SlotShape{format, page_size + 8}.bytes(); }
};
using Mix = std::vector<Shape>;

Mix EveryFormat(std::initializer_list<uint32_t> page_sizes) {
  Mix mix;
  for (int format = 1; format <= static_cast<int>(Format::kBc7Srgb); ++format) {
    for (const uint32_t page_size : page_sizes)
      mix.push_back({static_cast<Format>(format), page_size});
  }
  return mix;
}

std::vector<Mix> Mixes() {
  return {{{Format::kBc7Srgb, 128}, {Format::kBc5, 128}, {Format::kBc4, 128}},
          {{Format::kRgba16f, 256}, {Format::kBc1, 64}, {Format::kRgba8, 32}, {Format::kBc6h, 512}},
          EveryFormat({128}),
          EveryFormat({64, 256})};
}

Status PinAndSync(Tenant& tenant, Texture texture) {
  RETURN_IF_ERROR(tenant->Pin({texture}));
  return tenant->Sync(kPatience);
}

void Append(std::vector<Page>& all, Texture row, uint32_t count) {
  std::ranges::copy(FirstPages(row, count, count), std::back_inserter(all));
}

// By default, one client's pins may take only half the budget.
Daemon WithUncappedPins(uint64_t budget) {
  const TempDir dir;
  WriteFile(dir / "config.toml", "[any-client]\npin-cap = 1\n");
  return Daemon({absl::StrCat("--budget=", budget), "--config", dir / "config.toml"});
}

uint64_t BudgetNamedBy(const Status& refusal) {
  std::smatch match;
  const std::string& text = refusal.message();
  if (!std::regex_search(text, match, std::regex("needs a budget of ([0-9]+) bytes")))
    throw std::runtime_error("no budget is named in: " + text);
  return std::stoull(match[1]);
}

TEST(Budget, APageOfEveryFormatAndSizeFitsInTwiceItsBytesAndThePadding) {
  const Mix mix = EveryFormat({16, 32, 64, 128, 256, 512});
  const auto pin_all = [&](const Daemon& daemon) {
    Tenant tenant(daemon.address(), "collector");
    std::vector<Page> pages;
    for (const Shape& shape : mix) {
      pages.push_back({tenant.Create(shape.Row(1))});
      EXPECT_OK(PinAndSync(tenant, pages.back().texture));
    }
    EXPECT_TRUE(Eventually([&] { return tenant.Has(pages); })) << tenant.CountMapped(pages);
    return daemon.status();
  };
  uint64_t bytes = 0;
  for (const Shape& shape : mix) bytes += shape.bytes();

  // No driver pads an image of one page by more than this.
  const uint64_t padding = mix.size() * (64 << 10);
  const uint64_t taken = pin_all(Daemon({"--budget=2GiB"})).pool_bytes();
  EXPECT_LE(taken, 2 * bytes + padding);
  pin_all(Daemon({absl::StrCat("--budget=", 2 * bytes + padding)}));
  RecordProperty("page_bytes", absl::StrCat(bytes));
  RecordProperty("pool_bytes", absl::StrCat(taken));
}

class MixedBudget : public testing::TestWithParam<int> {
 protected:
  const Mix mix_ = Mixes()[GetParam()];
};

TEST_P(MixedBudget, PinsThatComeBitByBitFillNineTenthsAndAllArrive) {
  constexpr uint64_t kBudget = 64 << 20;
  const Daemon daemon = WithUncappedPins(kBudget);
  Tenant tenant(daemon.address(), "pinner");
  std::vector<Page> pages;
  uint64_t pinned = 0;
  for (size_t turn = 0;; ++turn) {
    const Shape& shape = mix_[turn % mix_.size()];
    const uint32_t count = 1 + (turn % 5 + 1) * (100 << 10) / shape.bytes();
    const Texture row = tenant.Create(shape.Row(count));
    if (!PinAndSync(tenant, row).ok()) break;
    Append(pages, row, count);
    pinned += count * shape.bytes();
  }
  EXPECT_GE(pinned, kBudget / 10 * 9);
  EXPECT_TRUE(Eventually([&] { return tenant.Has(pages); }))
      << tenant.CountMapped(pages) << " of " << pages.size();
  EXPECT_LE(daemon.status().pool_bytes(), kBudget);
  RecordProperty("percent", absl::StrCat(100.0 * pinned / kBudget));
  RecordProperty("atlases", daemon.status().atlases_size());
}

TEST_P(MixedBudget, TheBudgetThatRefusesAnExactSetIsEnoughLiveAndAfterARestart) {
  const auto require = [&](Tenant& tenant, std::vector<Page>& pages) {
    for (size_t i = 0; i < mix_.size(); ++i) {
      TextureDesc with_tail = mix_[i].Row(5 + i % 7 * 3);
      with_tail.mips = 0;
      Append(pages, tenant.Create(with_tail), 5 + i % 7 * 3);
    }
    EXPECT_OK(tenant->Sync(kPatience));
    return tenant->RequireExact(pages, kPatience);
  };
  const Daemon daemon({absl::StrCat("--budget=", mix_.size() * 120, "KiB")});
  Tenant tenant(daemon.address(), "refused");
  std::vector<Page> pages;
  const uint64_t named = BudgetNamedBy(require(tenant, pages));
  ASSERT_OK(daemon.SetBudget(named));
  EXPECT_OK(tenant->RequireExact(pages, kPatience));

  const Daemon restarted({absl::StrCat("--budget=", named)});
  Tenant again(restarted.address(), "again");
  pages.clear();
  EXPECT_OK(require(again, pages));
}

TEST_P(MixedBudget, TheBudgetThatRefusesAPinIsEnoughBesideAnothersSetAndAFlood) {
  // With the cap, it is mostly the cap that decides what is named.
  const Daemon daemon = GetParam() == 0 ? Daemon({"--budget=1MiB"}) : WithUncappedPins(1 << 20);
  Tenant holder(daemon.address(), "holder");
  const std::vector<Page> held = FirstPages(holder.Create(Grid(32, 2)), 64);
  ASSERT_OK(holder->RequireExact(held, kPatience));
  const Flood flood(daemon.address(), 100, Format::kBc3, 128);
  Tenant tenant(daemon.address(), "refused");
  std::vector<Page> pages;
  int refusals = 0;
  for (const Shape& shape : mix_) {
    const uint32_t count = 1 + (600 << 10) / shape.bytes();
    const Texture row = tenant.Create(shape.Row(count));
    if (const Status refusal = PinAndSync(tenant, row); !refusal.ok()) {
      ++refusals;
      ASSERT_OK(daemon.SetBudget(BudgetNamedBy(refusal)));
      ASSERT_OK(PinAndSync(tenant, row));
    }
    Append(pages, row, count);
    ASSERT_TRUE(Eventually([&] { return tenant.Has(pages); }))
        << tenant.CountMapped(pages) << " of " << pages.size();
  }
  EXPECT_GE(refusals, 2);
  EXPECT_TRUE(holder.Has(held));
  RecordProperty("refusals", refusals);
}

INSTANTIATE_TEST_SUITE_P(Mix, MixedBudget, testing::Range(0, 4));

TEST(Budget, AFormatThatGrowsToFillThePoolHasFewAtlases) {
  const Daemon daemon({"--budget=256MiB"});
  Tenant tenant(daemon.address(), "grower");
  const std::vector<Page> all = FirstPages(tenant.Create(Grid(32, 128, Format::kRgba8, 128)), 3400);
  for (size_t count = 1; count <= all.size(); count += 1 + count / 16) {
    const auto view = std::span(all).first(count);
    ASSERT_OK(tenant->Request(view));
    ASSERT_TRUE(Eventually([&] { return tenant.Has(view); })) << count;
  }
  // An OpenGL client may have only 32 texture units.
  EXPECT_LE(daemon.status().atlases_size(), 24);
  RecordProperty("atlases", daemon.status().atlases_size());
}

TEST(Budget, AnAcceptedPinOfANewFormatArrivesUnderFloods) {
  const Daemon daemon = WithUncappedPins(8 << 20);
  const Flood small_pages(daemon.address(), 2000);
  const Flood large_pages(daemon.address(), 200, Format::kRgba16f, 128);
  const Flood blocks(daemon.address(), 1000, Format::kBc7, 128);
  ASSERT_TRUE(Eventually([&] { return daemon.status().evictions() > 0; }));
  Tenant tenant(daemon.address(), "pinner");
  for (const Shape shape : {Shape{Format::kBc5, 256}, {Format::kBc7, 128}, {Format::kRgba8, 512}}) {
    const uint32_t count = (7 << 20) / shape.bytes();
    const Texture row = tenant.Create(shape.Row(count));
    ASSERT_OK(PinAndSync(tenant, row));
    EXPECT_TRUE(Eventually([&] { return tenant.Has(FirstPages(row, count, count)); }));
    ASSERT_OK(tenant->CloseTexture(row));
  }
}

}  // namespace
}  // namespace tessera::test
