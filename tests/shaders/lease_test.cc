// What a shader shows when its client loses its slots while it runs.
#include <csignal>

#include "tests/support/daemon.h"
#include "tests/support/labelled_texture.h"
#include "tests/support/must.h"
#include "tests/support/page_grid.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

TEST(Lease, ADispatchThatOutlastsItsClientsSlotsShowsTheFallbackAndNoOtherPage) {
  const Daemon daemon({"--budget=4M", "--lease=1"});
  Program frozen({"../tests/bin/long-dispatch", daemon.address().dir});
  const std::string stat = "/proc/" + std::to_string(frozen.process().pid()) + "/stat";
  ASSERT_TRUE(Eventually([&] { return ReadFile(stat).find(") T ") != std::string::npos; }))
      << frozen.err();

  // No set fits beside the frozen client's pages, and together they pass through every slot.
  constexpr uint32_t kSets = 3;
  constexpr uint32_t kColumns = 32;
  constexpr uint32_t kRows = 14;
  const LabelledTexture other(32 * kColumns, 32 * kRows * kSets);
  const auto client = Must(Client::Connect({.daemon = daemon.address()}));
  const Texture texture = Must(client->CreateTexture(other.desc, other.Producer()));
  for (uint32_t set = 0; set < kSets; ++set) {
    const std::vector<Page> pages = PageGrid(texture, kColumns, kRows, set * kRows);
    EXPECT_OK(client->RequireExact(pages, kPatience));
  }
  EXPECT_EQ(daemon.status().revocations(), 1U);

  frozen.process().Signal(SIGCONT);
  const Outcome outcome = frozen.Finish();
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(outcome.out,
            "changed 1, fallback 1, degraded 1, wrong from a new lookup 0, from a kept one 0\n");
}

}  // namespace
}  // namespace tessera::test
