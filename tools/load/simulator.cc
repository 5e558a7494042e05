#include "tools/load/simulator.h"

#include <algorithm>
#include <array>
#include <deque>
#include <span>

#include "common/base/status.h"
#include "server/residency/core.h"
#include "tools/load/optimum_policy.h"

namespace tessera {
namespace {

constexpr const char* kOptimum = "optimum";

std::unique_ptr<EvictionPolicy> MakePolicy(const std::string& name, const Trace& trace,
                                           const uint32_t& frame) {
  if (name == kOptimum) return std::make_unique<OptimumPolicy>(trace, frame);
  return MakeEvictionPolicy(name);
}

class Simulation {
 public:
  Simulation(const Trace& trace, const SimulationOptions& options)
      : trace_(trace),
        options_(options),
        frame_(trace.steps.front().frame),
        core_({.budget = options.budget}, MakePolicy(options.policy, trace, frame_)) {}

  Result<SimulationResult> Run() {
    RETURN_IF_ERROR(Connect());
    for (const TraceStep& step : trace_.steps) {
      if (step.frame != frame_) RETURN_IF_ERROR(EndFramesBefore(step.frame));
      RETURN_IF_ERROR(Apply(step));
    }
    RETURN_IF_ERROR(EndFrame());

    const Counters& counters = core_.counters();
    result_.budget = options_.budget;
    result_.frames = uint64_t{frame_} - trace_.steps.front().frame + 1;
    result_.hits = counters.hits;
    result_.misses = counters.misses;
    result_.uploads = counters.uploads;
    result_.uploaded_bytes = counters.uploaded_bytes;
    result_.evictions = counters.evictions;
    return result_;
  }

 private:
  struct Unacknowledged {
    uint32_t frame;
    ClientId client;
    uint64_t batch;
  };

  // The first client keeps every texture open. The others open those that they come to.
  Status Connect() {
    for (uint32_t client = 0; client < trace_.client_count; ++client)
      clients_.push_back(core_.AddClient());
    for (const TextureLayout& layout : trace_.textures) {
      RETURN_IF_ERROR(AddShapesOf(layout, UnpaddedBytes, core_));
      const TextureId texture = core_.AddTexture(layout, {.shareable = false});
      RETURN_IF_ERROR(core_.Open(clients_[0], TextureHandle{Raw(texture)}, texture));
    }
    return OkStatus();
  }

  Status Apply(const TraceStep& step) {
    const ClientId client = clients_[step.client];
    for (const auto& [traced, enters] : step.events) {
      const WirePage page = traced.In(TextureHandle{traced.texture()});
      if (!core_.views().view(client).bindings.contains(page.texture()))
        RETURN_IF_ERROR(core_.Open(client, page.texture(), TextureId{traced.texture()}));
      // A trace has no ranks. Coarse before fine is what matters of them.
      RETURN_IF_ERROR(enters ? core_.Want(client, page, MakeRank(page.mip(), kMaxWorth))
                             : core_.Drop(client, page));
    }
    return OkStatus();
  }

  // Frames that have no line matter only while earlier ones have yet to retire.
  Status EndFramesBefore(uint32_t next) {
    do {
      RETURN_IF_ERROR(EndFrame());
    } while (++frame_ < next && !unacknowledged_.empty());
    if (core_.under_pressure()) result_.degraded_frames += next - frame_;
    frame_ = next;
    return OkStatus();
  }

  Status EndFrame() {
    core_.SetTime(Time(std::chrono::seconds(frame_)) / kTraceFramesPerSecond);
    last_copied_.assign(core_.pool().shape_count(), kNoSlot);
    RETURN_IF_ERROR(ExchangeBatches());
    for (bool more = true; more;) {
      core_.Schedule(actions_);
      for (const Fill& fill : actions_.fills) Load(fill);
      result_.pool_bytes = std::max(result_.pool_bytes, core_.atlases().allocated());
      const uint64_t acknowledged_before = acknowledged_batches_;
      RETURN_IF_ERROR(ExchangeBatches());
      for (const AtlasId atlas : actions_.atlases.retire) core_.AtlasDestroyed(atlas);
      more = !actions_.atlases.retire.empty() || !actions_.fills.empty() ||
             acknowledged_batches_ > acknowledged_before;
    }
    result_.degraded_frames += core_.under_pressure();
    return OkStatus();
  }

  Status ExchangeBatches() {
    for (const ClientId client : clients_) {
      if (!core_.HasBatch(client)) continue;
      core_.TakeBatch(client, batch_);
      if (batch_.needs_acknowledgement) unacknowledged_.push_back({frame_, client, batch_.number});
    }
    for (; !unacknowledged_.empty() &&
           frame_ - unacknowledged_.front().frame >= options_.frames_in_flight;
         unacknowledged_.pop_front()) {
      RETURN_IF_ERROR(
          core_.Acknowledge(unacknowledged_.front().client, unacknowledged_.front().batch));
      ++acknowledged_batches_;
    }
    return OkStatus();
  }

  void Load(const Fill& fill) {
    static constexpr std::array<ContentHash, kMaxLayers> kHashes{};
    std::array<SlotId, kMaxLayers> slots;
    const std::span copy_to(slots.data(), trace_.textures[Raw(fill.page.texture())].layer_count());
    if (core_.Stage(fill, std::span(kHashes).first(copy_to.size()), copy_to) !=
        Outcome::kUploadQueued)
      return;
    for (const SlotId slot : copy_to) CountCopy(slot);
    core_.Uploaded(fill, true);
  }

  void CountCopy(SlotId slot) {
    const SlotPool::Atlas& atlas = core_.pool().atlas(AtlasOf(slot));
    const SlotId last = std::exchange(last_copied_[Raw(atlas.shape)], slot);
    const bool new_region = Raw(slot) != Raw(last) + 1 || IndexOf(slot) % atlas.plan.rows == 0;
    const auto count = [new_region](Copies& copies) {
      copies.regions += new_region || copies.slots == 0;
      ++copies.slots;
    };
    count(result_.copies);
    if (core_.counters().evictions > 0) count(result_.copies_once_full);
  }

  const Trace& trace_;
  const SimulationOptions& options_;
  uint32_t frame_;
  Core core_;
  std::vector<ClientId> clients_;
  Actions actions_;
  DeltaBatch batch_;
  std::deque<Unacknowledged> unacknowledged_;
  uint64_t acknowledged_batches_ = 0;
  std::vector<SlotId> last_copied_;  // In this frame, by shape.
  SimulationResult result_;
};

}  // namespace

std::vector<std::string> SimulatedPolicyNames() {
  std::vector<std::string> names = EvictionPolicyNames();
  names.emplace_back(kOptimum);
  return names;
}

Result<SimulationResult> Simulate(const Trace& trace, const SimulationOptions& options) {
  if (std::ranges::count(SimulatedPolicyNames(), options.policy) == 0)
    return InvalidArgumentError("no policy is called " + options.policy);
  return Simulation(trace, options).Run();
}

uint64_t BudgetForPages(const Trace& trace, uint32_t pages) {
  uint64_t largest = 0;
  for (const TextureLayout& layout : trace.textures)
    largest = std::max<uint64_t>(largest, layout.PageBytes(0));
  return pages * largest;
}

}  // namespace tessera
