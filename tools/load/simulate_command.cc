#include "tools/load/simulate_command.h"

#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/byte_size.h"
#include "common/base/status.h"
#include "tools/load/budget_search.h"

namespace tessera {
namespace {

std::string JsonFields(const SimulationResult& result) {
  return absl::StrFormat(
      R"("budget_bytes": %d, "pool_bytes": %d, "frames": %d, "degraded_frames": %d, "hits": %d, )"
      R"("misses": %d, "uploads": %d, "uploaded_bytes": %d, "evictions": %d, )"
      R"("mean_run_length": %.3f, "mean_run_length_once_full": %.3f)",
      result.budget, result.pool_bytes, result.frames, result.degraded_frames, result.hits,
      result.misses, result.uploads, result.uploaded_bytes, result.evictions,
      result.copies.MeanRunLength(), result.copies_once_full.MeanRunLength());
}

std::string UploadRate(const SimulationResult& result) {
  return FormatByteSize(result.uploaded_bytes * kTraceFramesPerSecond / result.frames) + "/s";
}

void PrintRun(const SimulationResult& result, const std::string& policy, bool json) {
  if (json) {
    absl::PrintF("{\"policy\": \"%s\", %s}\n", policy, JsonFields(result));
    return;
  }
  absl::PrintF("policy           %s\n", policy);
  absl::PrintF("budget           %s, of which %s used\n", FormatByteSize(result.budget),
               FormatByteSize(result.pool_bytes));
  absl::PrintF("frames           %d, of which %d degraded\n", result.frames,
               result.degraded_frames);
  absl::PrintF("requests         %d hits, %d misses\n", result.hits, result.misses);
  absl::PrintF("uploads          %d (%s, %s)\n", result.uploads,
               FormatByteSize(result.uploaded_bytes), UploadRate(result));
  absl::PrintF("evictions        %d\n", result.evictions);
  absl::PrintF("mean run length  %.2f", result.copies.MeanRunLength());
  if (result.copies_once_full.slots > 0)
    absl::PrintF(", %.2f once the pool was full", result.copies_once_full.MeanRunLength());
  absl::PrintF("\n");
}

void PrintSearch(const std::vector<SimulationResult>& results, const std::string& policy,
                 bool json) {
  if (json) {
    const auto object = [](std::string* out, const SimulationResult& result) {
      absl::StrAppendFormat(out, "{%s}", JsonFields(result));
    };
    absl::PrintF(
        "{\"policy\": \"%s\", \"needed_bytes\": %d, \"ample_bytes\": %d, %s, \"runs\": [%s]}\n",
        policy, results.front().budget, results.back().budget, JsonFields(results.front()),
        absl::StrJoin(results, ", ", object));
    return;
  }
  absl::PrintF("Full detail in every frame needs a budget of %s (%d bytes).\n",
               FormatByteSize(results.front().budget), results.front().budget);
  absl::PrintF("With %s (%d bytes), no page is uploaded twice.\n\n",
               FormatByteSize(results.back().budget), results.back().budget);
  absl::PrintF("%12s %12s %14s\n", "budget", "uploads", "upload rate");
  for (const SimulationResult& result : results) {
    absl::PrintF("%12s %12d %14s\n", FormatByteSize(result.budget), result.uploads,
                 UploadRate(result));
  }
}

}  // namespace

SimulateCommand::SimulateCommand(Command parent)
    : command_(parent.AddSubcommand("simulate",
                                    "Plays a trace on the residency core alone. Without --slots or "
                                    "--budget, finds the budget that it needs.")),
      budget_option_(command_.AddSize("--budget", options_.budget, "The pool's size in bytes")) {
  command_.Add("TRACE", path_, "A page trace, plain or gzipped").Required();
  command_.Add("--slots", slots_, "The pool's size in pages").Range(1, 1 << 24);
  command_.Add("--policy", options_.policy, "What to evict; optimum knows the future")
      .OneOf(SimulatedPolicyNames());
  command_
      .Add("--frames-in-flight", options_.frames_in_flight,
           "Frames for which a page that left view cannot yet be evicted")
      .Range(0, 1000);
  command_.Add("--json", json_, "Print one JSON object");
}

Status SimulateCommand::Run() {
  if (slots_ > 0 && budget_option_.given())
    return InvalidArgumentError("give --slots or --budget, not both");
  ASSIGN_OR_RETURN(const Trace trace, ReadTrace(path_));
  if (slots_ == 0 && !budget_option_.given()) {
    ASSIGN_OR_RETURN(const std::vector<SimulationResult> results, SearchBudgets(trace, options_));
    PrintSearch(results, options_.policy, json_);
    return OkStatus();
  }
  if (slots_ > 0) options_.budget = BudgetForPages(trace, slots_);
  ASSIGN_OR_RETURN(const SimulationResult result, Simulate(trace, options_));
  PrintRun(result, options_.policy, json_);
  return OkStatus();
}

}  // namespace tessera
