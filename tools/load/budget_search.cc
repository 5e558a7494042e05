#include "tools/load/budget_search.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "common/base/status.h"

namespace tessera {
namespace {

constexpr uint64_t kPrecision = 100;
constexpr uint64_t kLargestBudget = uint64_t{1} << 40;

// Of every page that is ever in view, and the tails.
uint64_t DistinctBytes(const Trace& trace) {
  absl::flat_hash_set<PageKey> pages;
  for (uint32_t texture = 0; texture < trace.textures.size(); ++texture) {
    const TextureLayout& layout = trace.textures[texture];
    for (uint32_t mip = layout.first_tail_mip(); mip < layout.mips(); ++mip)
      pages.insert({texture, mip, 0, 0});
  }
  for (const TraceStep& step : trace.steps) {
    for (const TraceEvent& event : step.events) pages.insert(event.page);
  }
  uint64_t bytes = 0;
  for (const PageKey page : pages) bytes += trace.textures[page.texture()].PageBytes(page.mip());
  return bytes;
}

}  // namespace

Result<std::vector<SimulationResult>> SearchBudgets(const Trace& trace, SimulationOptions options) {
  // Gives nothing if the budget is too small.
  const auto attempt = [&](uint64_t budget) -> Result<std::optional<SimulationResult>> {
    options.budget = budget;
    const Result<SimulationResult> result = Simulate(trace, options);
    if (IsResourceExhausted(result.status()) && budget < kLargestBudget) return std::nullopt;
    RETURN_IF_ERROR(result.status());
    return result->degraded_frames == 0 ? std::optional(*result) : std::nullopt;
  };

  // Atlases of several shapes never add up to exactly what their pages need.
  const uint64_t distinct_bytes = DistinctBytes(trace);
  if (distinct_bytes == 0) return InvalidArgumentError("no page is ever in view");
  std::optional<SimulationResult> ample;
  for (uint64_t budget = distinct_bytes; !ample || ample->uploaded_bytes > distinct_bytes;
       budget += budget / 8) {
    if (budget > 2 * kLargestBudget) return OutOfRangeError("the trace needs over 2 TiB");
    ASSIGN_OR_RETURN(ample, attempt(budget));
  }

  SimulationResult least = *ample;
  for (uint64_t too_small = 0; least.budget - too_small > least.budget / kPrecision + 1;) {
    const uint64_t middle = (too_small + least.budget) / 2;
    ASSIGN_OR_RETURN(const std::optional<SimulationResult> result, attempt(middle));
    if (result) {
      least = *result;
    } else {
      too_small = middle;
    }
  }

  std::vector<SimulationResult> results = {least};
  for (options.budget = least.budget * 3 / 2; options.budget < ample->budget;
       options.budget = options.budget * 3 / 2) {
    ASSIGN_OR_RETURN(results.emplace_back(), Simulate(trace, options));
  }
  if (ample->budget > least.budget) results.push_back(*ample);
  return results;
}

}  // namespace tessera
