// What the residency core costs in time and memory, with 64 clients and 10 k to 1 M resident pages.
#include <benchmark/benchmark.h>
#include <malloc.h>
#include <unistd.h>

#include <cmath>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "common/base/hash.h"
#include "server/residency/core.h"

namespace tessera {
namespace {

constexpr uint32_t kClients = 64;
constexpr uint32_t kPagesPerFrame = 16;  // That enter each client's view, and as many leave.
constexpr uint32_t kRowPages = 64;
// Each client's camera goes round a loop, and the loops together are so many times the pool.
constexpr uint32_t kLoopInPools = 2;

uint64_t ResidentBytes() {
  malloc_trim(0);
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

// Takes pages the whole way, as the daemon does: wanted, admitted, staged with a content hash,
// committed, mapped, dropped, acknowledged, evicted.
class Scene {
 public:
  Scene(const std::string& policy, uint32_t slots, uint32_t percent_in_view)
      : view_(uint64_t{slots} * percent_in_view / 100 / kClients),
        loop_(slots * kLoopInPools / kClients),
        core_({.budget = uint64_t{slots} * kShape.bytes()}, MakeEvictionPolicy(policy)) {
    const TextureDesc desc{.width = kRowPages * 128,
                           .height = (loop_ / kRowPages + 1) * 128,
                           .mips = 1,
                           .layers = {{.format = kShape.format}}};
    Check(AddShapesOf(*TextureLayout::Create(desc), UnpaddedBytes, core_));
    for (uint32_t i = 0; i < kClients; ++i) {
      clients_.push_back(core_.AddClient());
      Check(core_.Open(clients_.back(), {}, core_.AddTexture(*TextureLayout::Create(desc), {})));
    }
  }

  void PlayLaps(uint32_t laps) {
    while (position_ < uint64_t{laps} * loop_) PlayFrame();
  }

  void PlayFrame() {
    core_.SetTime(now_ += std::chrono::milliseconds(16));
    std::vector<WirePage> entering;
    std::vector<WirePage> leaving;
    for (uint64_t at = position_; at < position_ + kPagesPerFrame; ++at) {
      entering.push_back(PageAt(at));
      if (at >= view_) leaving.push_back(PageAt(at - view_));
    }
    const std::vector<Rank> ranks(entering.size(), MakeRank(0, kMaxWorth));
    for (const ClientId client : clients_) {
      Check(core_.Drop(client, leaving));
      Check(core_.Want(client, entering, ranks));
    }
    position_ += kPagesPerFrame;
    ExchangeBatches();
    core_.Schedule(actions_);
    for (const Fill& fill : actions_.fills) {
      const uint64_t bits = fill.page.bits();
      const ContentHash hash = HashBytes(std::as_bytes(std::span(&bits, 1)));
      SlotId slot{};
      sound_ &= core_.Stage(fill, {&hash, 1}, {&slot, 1}) == Outcome::kUploadQueued;
    }
    for (const Fill& fill : actions_.fills)
      sound_ &= core_.Uploaded(fill, true) == Outcome::kCommitted;
    ExchangeBatches();
  }

  const Core& core() const { return core_; }
  // Whether every page asked for was either resident or loaded.
  bool sound() const { return sound_ && core_.counters().uploads == core_.counters().misses; }

 private:
  static constexpr SlotShape kShape{Format::kBc7, 136};

  WirePage PageAt(uint64_t position) const {
    const uint32_t number = position % loop_;
    return {{}, 0, number % kRowPages, number / kRowPages};
  }

  void Check(const Status& status) { sound_ &= status.ok(); }

  void ExchangeBatches() {
    for (const ClientId client : clients_) {
      if (!core_.HasBatch(client)) continue;
      core_.TakeBatch(client, batch_);
      Check(core_.Acknowledge(client, batch_.number));
    }
  }

  const uint32_t view_;
  const uint32_t loop_;
  Core core_;
  std::vector<ClientId> clients_;
  Actions actions_;
  DeltaBatch batch_;
  Time now_{};
  uint64_t position_ = 0;
  bool sound_ = true;
};

void Churn(benchmark::State& state, const std::string& policy) {
  const uint64_t memory_before = ResidentBytes();
  Scene scene(policy, state.range(0), state.range(1));
  scene.PlayLaps(2);
  const uint64_t uploads_before = scene.core().counters().uploads;
  while (state.KeepRunning()) scene.PlayFrame();
  if (!scene.sound()) return state.SkipWithError("some page did not go its whole way");

  const auto seconds_per = [](uint64_t count) {
    return benchmark::Counter(count, benchmark::Counter::kIsRate | benchmark::Counter::kInvert);
  };
  const double resident = scene.core().ledger().resident_pages();
  state.counters["per_request"] = seconds_per(state.iterations() * kClients * kPagesPerFrame);
  state.counters["per_upload"] = seconds_per(scene.core().counters().uploads - uploads_before);
  state.counters["resident"] = resident;
  state.counters["bytes_per_page"] = (ResidentBytes() - memory_before) / resident;
}

void Sizes(benchmark::internal::Benchmark* family) {
  // A whole lap of the largest pool.
  constexpr int kFrames = 1'000'000 * kLoopInPools / kClients / kPagesPerFrame;
  family->ArgNames({"slots", "percent_in_view"})
      ->ArgsProduct({{10'000, 100'000, 1'000'000}, {25, 85}})
      ->Iterations(kFrames)
      ->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(Churn, forecast, "forecast")->Apply(Sizes);
BENCHMARK_CAPTURE(Churn, lru, "lru")->Apply(Sizes);

}  // namespace
}  // namespace tessera
