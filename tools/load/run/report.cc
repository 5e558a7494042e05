#include "tools/load/run/report.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/byte_size.h"
#include "common/base/text.h"
#include "tools/load/run/fairness.h"

namespace tessera::load {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kPrintedTimelineRows = 10;

double Ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

Json Milliseconds(const Histogram& histogram) {
  const auto at = [&](double share) { return histogram.Quantile(share).count() / 1e6; };
  return {{"count", histogram.count()},
          {"p50", at(0.5)},
          {"p99", at(0.99)},
          {"p999", at(0.999)},
          {"max", at(1)}};
}

// The fields that one client and all together have alike.
Json Describe(std::span<const ClientRecord> clients, double seconds) {
  const auto sum = [&](uint64_t Tally::* field) {
    uint64_t total = 0;
    for (const ClientRecord& client : clients) total += client.measured.*field;
    return total;
  };
  const auto merged = [&](Histogram Tally::* field) {
    Histogram all;
    for (const ClientRecord& client : clients) all.Merge(client.measured.*field);
    return Milliseconds(all);
  };
  const auto whole_run = [&](std::atomic<uint64_t> ClientRecord::* counter) {
    uint64_t total = 0;
    for (const ClientRecord& client : clients) total += client.*counter;
    return total;
  };
  uint64_t most_renders = 0;
  for (const ClientRecord& client : clients)
    most_renders = std::max(most_renders, client.measured.most_renders);
  const Json exact_times = merged(&Tally::exact_frame_time);
  const Json exact = {
      {"frames", exact_times["count"]},
      {"renders_per_frame", Ratio(sum(&Tally::exact_renders), exact_times["count"])},
      {"most_renders", most_renders},
      {"longest_frame_ms", exact_times["max"]},
      {"frame_ms", exact_times},
      {"falsely_exact_frames", whole_run(&ClientRecord::falsely_exact)},
      {"timeouts",
       std::ranges::count_if(clients,
                             [](const ClientRecord& client) { return client.timed_out.load(); })},
      {"refused_frames", whole_run(&ClientRecord::refused_frames)},
      {"broken_frames", whole_run(&ClientRecord::broken_frames)}};
  return {{"wrong_pages", whole_run(&ClientRecord::wrong)},
          {"verified_pages", whole_run(&ClientRecord::samples)},
          {"library_errors", whole_run(&ClientRecord::errors)},
          {"whole_opens", whole_run(&ClientRecord::whole_opens)},
          {"whole_misses", whole_run(&ClientRecord::whole_misses)},
          {"verified_whole_mips", whole_run(&ClientRecord::whole_checks)},
          {"wrong_whole_mips", whole_run(&ClientRecord::whole_wrong)},
          {"exact", exact},
          {"frames", sum(&Tally::frames)},
          {"biased_frames", sum(&Tally::biased_frames)},
          {"requests", sum(&Tally::requests)},
          {"delivered", sum(&Tally::delivered)},
          {"delivered_per_second", Ratio(sum(&Tally::delivered), seconds)},
          {"cancelled", sum(&Tally::cancelled)},
          {"displaced", sum(&Tally::displaced)},
          {"detail", Ratio(sum(&Tally::pages_shown), sum(&Tally::pages_in_view))},
          {"latency_ms", merged(&Tally::latency)},
          {"frame_ms", merged(&Tally::frame_time)},
          {"full_detail_after_start_ms", merged(&Tally::after_start)},
          {"full_detail_after_teleport_ms", merged(&Tally::after_teleport)},
          {"full_detail_missed", sum(&Tally::missed_cuts)}};
}

Json Describe(const DaemonSample& sample) {
  return {{"uploads", sample.counters.at("uploads")},
          {"clients", sample.clients},
          {"budget_bytes", sample.budget_bytes},
          {"pool_bytes", sample.pool_bytes},
          {"atlases", sample.atlases},
          {"busy_slots", sample.busy_slots},
          {"staging_bytes", sample.staging_bytes},
          {"private_bytes", sample.usage.private_bytes},
          {"fds", sample.usage.fds}};
}

Json DescribeDaemon(const Workload& workload, const Board& board, const RunRecord& run) {
  const auto counted = [&](const std::string& name) {
    return run.last.counters.at(name) - run.first.counters.at(name);
  };
  Json report = {{"device", Printable(run.device)},
                 {"policy", Printable(run.policy)},
                 {"private_daemon", run.private_daemon},
                 {"seed", workload.options().seed},
                 {"seconds", run.seconds},
                 {"budget_bytes", run.before.budget_bytes},
                 {"pool_bytes", run.last.pool_bytes},
                 {"pages_per_second", Ratio(counted("uploads"), run.seconds)},
                 {"bytes_per_second", Ratio(counted("uploaded_bytes"), run.seconds)},
                 {"hit_rate", Ratio(counted("hits"), counted("hits") + counted("misses"))},
                 {"upload_amplification",
                  Ratio(run.after.counters.at("uploads"), board.Sum(&ClientRecord::distinct))},
                 {"mean_run_length", Ratio(counted("uploads") * workload.layout(0, 0).layer_count(),
                                           counted("copy_regions"))},
                 {"last_upload_seconds", run.last_upload}};
  for (const auto& [name, total] : run.last.counters) report[name] = counted(name);
  for (const auto& [name, total] : run.last.results)
    report["results"][Printable(name)] = total - run.first.results.at(name);
  return report;
}

Json MakeReport(const Workload& workload, const Board& board, const RunRecord& run) {
  Json report = DescribeDaemon(workload, board, run);
  report.update(Describe(board.clients(), run.seconds));
  std::vector<Share> shares;
  Json clients;
  uint32_t whole = 0;
  for (uint32_t index = 0; index < board.clients().size(); ++index) {
    const ClientRecord& record = board.clients()[index];
    const Role& role = workload.roles()[index];
    Json client = {{"pattern", absl::StrCat(role.exact ? "exact-" : "", NameOf(role.pattern))},
                   {"fps", role.fps},
                   {"scene", role.scene},
                   {"device_bytes", record.device_bytes},
                   {"host_bytes", record.host_bytes},
                   {"cpu_seconds", record.cpu_seconds}};
    client.update(Describe(std::span(&record, 1), run.seconds));
    clients.push_back(std::move(client));
    // Exact clients take turns, and have no share.
    if (!role.exact) {
      shares.push_back({Ratio(record.measured.pages_in_view, record.measured.frames),
                        Ratio(record.measured.pages_shown, record.measured.frames)});
    }
    whole += record.whole ? 1 : 0;
  }
  report["fairness"] = Fairness(std::move(shares));
  report["clients"] = std::move(clients);
  if (workload.options().chaos) {
    report["chaos"] = run.chaos_events;
    report["chaos"]["stalled_pages"] = board.Sum(&ClientRecord::stalled_pages);
    report["chaos"]["kills_in_exact_frame"] = board.Sum(&ClientRecord::deaths_in_exact_frame);
    report["chaos"]["freezes_in_exact_frame"] = board.Sum(&ClientRecord::freezes_in_exact_frame);
    report["chaos"]["longest_standstill_ms"] = std::llround(1000 * run.longest_standstill);
    report["chaos"]["recovered_clients"] = whole;
    report["chaos"]["stuck_clients"] = run.stuck_clients;
  }
  report["daemon_before"] = Describe(run.before);
  report["daemon_after"] = Describe(run.after);
  report["timeline"] = Json::array();
  for (const auto& [seconds, sample] : run.timeline) {
    report["timeline"].push_back(Describe(sample));
    report["timeline"].back()["seconds"] = seconds;
  }
  return report;
}

double Real(const Json& object, const char* name) { return object.at(name).get<double>(); }
uint64_t Count(const Json& object, const char* name) { return object.at(name).get<uint64_t>(); }
std::string Size(const Json& object, const char* name) {
  return FormatByteSize(Count(object, name));
}

template <typename... Arguments>
void Line(const char* label, const absl::FormatSpec<Arguments...>& format,
          const Arguments&... arguments) {
  absl::PrintF("%-15s%s\n", label, absl::StrFormat(format, arguments...));
}

std::string Listed(const Json& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts.items())
    parts.push_back(absl::StrCat(name, " ", count.dump()));
  return absl::StrJoin(parts, ", ");
}

void PrintExact(const Json& exact) {
  Line("exact frames", "%d, %.2f renders each and at most %d; p50 %.1f ms, the longest %.1f ms",
       Count(exact, "frames"), Real(exact, "renders_per_frame"), Count(exact, "most_renders"),
       Real(exact["frame_ms"], "p50"), Real(exact, "longest_frame_ms"));
  Line("", "%d falsely exact, %d timed out, %d refused, %d broken by a lost session",
       Count(exact, "falsely_exact_frames"), Count(exact, "timeouts"),
       Count(exact, "refused_frames"), Count(exact, "broken_frames"));
}

void PrintSummary(const Json& run, const Workload& workload) {
  const RunOptions& options = workload.options();
  Line("daemon", "%s, on %s; policy %s; %s of %s used",
       run["private_daemon"].get<bool>() ? "private" : "running", run["device"].get<std::string>(),
       run["policy"].get<std::string>(), Size(run, "pool_bytes"), Size(run, "budget_bytes"));
  Line("throughput", "%.0f pages/s uploaded (%s/s), %.0f delivered, over %.1f s",
       Real(run, "pages_per_second"), Size(run, "bytes_per_second"),
       Real(run, "delivered_per_second"), Real(run, "seconds"));
  Line("requests", "%d, hit rate %.1f%%; %d cancelled, %d displaced", Count(run, "requests"),
       100 * Real(run, "hit_rate"), Count(run, "cancelled"), Count(run, "displaced"));
  Line("uploads", "%d, amplification %.2f, mean run length %.1f, the last by %.1f s",
       Count(run, "uploads"), Real(run, "upload_amplification"), Real(run, "mean_run_length"),
       Real(run, "last_upload_seconds"));
  const Json& latency = run["latency_ms"];
  Line("latency", "p50 %.2f ms, p99 %.2f ms, max %.2f ms", Real(latency, "p50"),
       Real(latency, "p99"), Real(latency, "max"));
  Line("fairness", "%.3f", Real(run, "fairness"));
  if (options.render) {
    const Json& frames = run["frame_ms"];
    Line("frame time", "p50 %.2f ms, p99.9 %.2f ms, max %.2f ms", Real(frames, "p50"),
         Real(frames, "p999"), Real(frames, "max"));
  }
  for (const char* cut : {"start", "teleport"}) {
    const Json& times = run[absl::StrCat("full_detail_after_", cut, "_ms")];
    if (Count(times, "count") > 0)
      Line("full detail", "at worst %.0f ms after a %s", Real(times, "max"), cut);
  }
  if (const uint64_t missed = Count(run, "full_detail_missed"); missed > 0)
    Line("full detail", "never after %d starts or teleports", missed);
  if (workload.has_exact_clients()) PrintExact(run["exact"]);
  if (options.whole > 0) {
    Line("whole textures", "%d opened by %d uploads, %d not; %d wrong mips of %d read back",
         Count(run, "whole_opens"), Count(run, "whole_uploads"), Count(run, "whole_misses"),
         Count(run, "wrong_whole_mips"), Count(run, "verified_whole_mips"));
  }
  Line("outcomes", "%s", Listed(run["results"]));
  if (options.chaos)
    Line("chaos", "%s, revocations %d", Listed(run["chaos"]), Count(run, "revocations"));
  if (options.verify || workload.has_exact_clients()) {
    Line("wrong pages", "%d of %d sampled", Count(run, "wrong_pages"),
         Count(run, "verified_pages"));
  } else {
    Line("wrong pages", "not looked for; add --verify");
  }
}

void PrintClients(const Json& clients) {
  absl::PrintF("\n%6s %-17s %5s %8s %10s %7s %9s %9s %9s %10s %10s\n", "client", "pattern", "scene",
               "frames", "delivered", "detail", "p50 ms", "p99 ms", "max ms", "GPU", "host");
  for (size_t index = 0; index < clients.size(); ++index) {
    const Json& client = clients[index];
    const Json& latency = client["latency_ms"];
    absl::PrintF("%6d %-17s %5d %8d %10d %6.1f%% %9.2f %9.2f %9.2f %10s %10s\n", index,
                 client["pattern"].get<std::string>(), Count(client, "scene"),
                 Count(client, "frames"), Count(client, "delivered"), 100 * Real(client, "detail"),
                 Real(latency, "p50"), Real(latency, "p99"), Real(latency, "max"),
                 Size(client, "device_bytes"), Size(client, "host_bytes"));
  }
}

void PrintTimeline(const Json& run) {
  absl::PrintF("\n%8s %8s %11s %8s %11s %11s %11s %6s\n", "daemon", "clients", "pool", "atlases",
               "busy slots", "staging", "private", "fds");
  const auto row = [](const std::string& when, const Json& sample) {
    absl::PrintF("%8s %8d %11s %8d %11d %11s %11s %6d\n", when, Count(sample, "clients"),
                 Size(sample, "pool_bytes"), Count(sample, "atlases"), Count(sample, "busy_slots"),
                 Size(sample, "staging_bytes"), Size(sample, "private_bytes"),
                 Count(sample, "fds"));
  };
  row("before", run["daemon_before"]);
  const Json& timeline = run["timeline"];
  const size_t step = std::max<size_t>(timeline.size() / kPrintedTimelineRows, 1);
  for (size_t i = step - 1; i < timeline.size(); i += step)
    row(absl::StrFormat("%.0f s", Real(timeline[i], "seconds")), timeline[i]);
  row("after", run["daemon_after"]);
}

}  // namespace

void PrintReport(const Workload& workload, const Board& board, const RunRecord& run) {
  const Json report = MakeReport(workload, board, run);
  if (workload.options().json) {
    absl::PrintF("%s\n", report.dump());
    return;
  }
  PrintSummary(report, workload);
  PrintClients(report["clients"]);
  if (workload.options().chaos) PrintTimeline(report);
}

}  // namespace tessera::load
