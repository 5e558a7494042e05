// What inspection costs the daemon's loop. The pages are tiny and their producer does nothing, so
// that the loop's own work is all there is, and inspection's part of it is as large as it can be.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "absl/strings/str_format.h"
#include "common/base/command_line.h"
#include "common/base/status.h"
#include "tools/inspect/private_daemon.h"

namespace tessera {
namespace {

using std::chrono_literals::operator""ms;

constexpr uint32_t kPagesAcross = 1024;
constexpr uint32_t kRowsInStep = 16;

// From /proc/PID/task/TID/schedstat.
struct ThreadUse {
  double cpu_ns = 0;
  double waited_ns = 0;
  double wake_ups = 0;
};

ThreadUse UseOf(const std::filesystem::path& task) {
  ThreadUse use;
  std::ifstream(task / "schedstat") >> use.cpu_ns >> use.waited_ns >> use.wake_ups;
  return use;
}

// A daemon, and a client that sweeps over a texture of a million pages.
class Rig {
 public:
  Status Start(const std::string& budget) {
    ASSIGN_OR_RETURN(daemon_, PrivateDaemon::Start({"--budget", budget}));
    ASSIGN_OR_RETURN(client_, Client::Connect({.daemon = daemon_->address()}));
    const auto texture = client_->CreateTexture({.width = 16 * kPagesAcross,
                                                 .height = 16 * kPagesAcross,
                                                 .mips = 1,
                                                 .page_size = 16,
                                                 .border = 0,
                                                 .layers = {{Format::kBc1}}},
                                                [](const PageToFill& /*page*/) { return true; });
    if (texture.ok()) texture_ = *texture;
    return texture.status();
  }

  Status Sweep(uint32_t steps) {
    for (uint32_t step = 0; step < steps; ++step, row_ = (row_ + kRowsInStep) % kPagesAcross) {
      std::vector<Page> pages(kRowsInStep * kPagesAcross);
      for (uint32_t i = 0; i < pages.size(); ++i)
        pages[i] = {texture_, 0, i % kPagesAcross, row_ + i / kPagesAcross};
      RETURN_IF_ERROR(client_->RequireExact(pages, std::chrono::minutes(1)));
    }
    return OkStatus();
  }

  const InspectorClient& inspector() const { return daemon_->inspector(); }
  double LoopNs() const { return UseOf(Tasks() / std::to_string(daemon_->process().pid())).cpu_ns; }
  double WakeUps() const {
    double sum = 0;
    for (const auto& task : std::filesystem::directory_iterator(Tasks()))
      sum += UseOf(task).wake_ups;
    return sum;
  }

 private:
  std::filesystem::path Tasks() const {
    return absl::StrFormat("/proc/%d/task", daemon_->process().pid());
  }

  std::unique_ptr<PrivateDaemon> daemon_;
  std::unique_ptr<Client> client_;
  Texture texture_;
  uint32_t row_ = 0;
};

// Runs `work` while a watcher reads, and checks that it heard of at least so many events.
Status Watched(const Rig& rig, bool unsampled, uint64_t least_events,
               const std::function<Status()>& work) {
  v1::WatchRequest request;
  request.set_unsampled(unsampled);
  std::atomic<bool> done = false;
  uint64_t events = 0;
  const auto count = [&](const v1::EventBatch& batch) {
    events += batch.events_size() + batch.skipped();
    for (const auto& [kind, missed] : batch.missed()) events += missed;
    return OkStatus();
  };
  auto watcher = std::async(std::launch::async, [&] {
    return rig.inspector().Watch(request, count, [&] { return done.load(); });
  });
  const Status status = work();
  done = true;
  RETURN_IF_ERROR(watcher.get());
  return events >= least_events ? status : InternalError("the watcher heard too little");
}

// Rounds of: unwatched, watched, unwatched again. The last against the first is the noise.
Status MeasureWatching(uint32_t rounds, bool unsampled) {
  constexpr uint32_t kSteps = 16;
  constexpr uint32_t kPages = kSteps * kRowsInStep * kPagesAcross;
  Rig rig;
  RETURN_IF_ERROR(rig.Start("8MiB"));
  const auto measure = [&rig](double& ns_for_page) {
    RETURN_IF_ERROR(rig.Sweep(kSteps / 2));  // Until the sample has settled.
    const double before = rig.LoopNs();
    RETURN_IF_ERROR(rig.Sweep(kSteps));
    ns_for_page = (rig.LoopNs() - before) / kPages;
    return OkStatus();
  };
  std::vector<double> plain(rounds + 1);
  std::vector<double> costs;
  std::vector<double> noise;
  RETURN_IF_ERROR(measure(plain[0]));
  for (uint32_t round = 0; round < rounds; ++round) {
    double watched = 0;
    RETURN_IF_ERROR(Watched(rig, unsampled, kPages, [&] { return measure(watched); }));
    RETURN_IF_ERROR(measure(plain[round + 1]));
    costs.push_back(100 * (2 * watched / (plain[round] + plain[round + 1]) - 1));
    noise.push_back(100 * std::abs(plain[round + 1] / plain[round] - 1));
  }
  for (std::vector<double>* values : {&plain, &costs, &noise}) std::ranges::sort(*values);
  // The ranks between which the true median lies, with 95% confidence.
  const auto lowest =
      static_cast<uint32_t>(std::max(0.0, (rounds - 1) / 2.0 - 0.98 * std::sqrt(rounds)));
  absl::PrintF(
      "%s watcher: %+.1f%% (95%% interval %+.1f%% to %+.1f%%) on %.0f ns of the loop's CPU a page; "
      "unwatched runs differ by %.1f%%\n",
      unsampled ? "unsampled" : "default", costs[rounds / 2], costs[lowest],
      costs[rounds - 1 - lowest], plain[rounds / 2], noise[rounds / 2]);
  return OkStatus();
}

Status MeasureSnapshots() {
  Rig rig;
  RETURN_IF_ERROR(rig.Start("160MiB"));
  RETURN_IF_ERROR(rig.Sweep(kPagesAcross / kRowsInStep));
  const InspectorClient& inspector = rig.inspector();
  const auto measure = [&rig](const char* name, uint32_t repeats, uint32_t parts,
                              const auto& call) {
    const double before = rig.LoopNs();
    for (uint32_t i = 0; i < repeats; ++i) RETURN_IF_ERROR(call(i).status());
    absl::PrintF("%s: %.2f ms of the loop's CPU a call\n", name,
                 1e-6 * (rig.LoopNs() - before) / repeats / parts);
    return OkStatus();
  };
  ASSIGN_OR_RETURN(const v1::PageList pages, inspector.ListPages(0));
  absl::PrintF("a pool of %d pages\n", pages.states_size());
  RETURN_IF_ERROR(measure("GetStatus", 100, 1, [&](uint32_t) { return inspector.GetStatus(); }));
  RETURN_IF_ERROR(measure("ListSlots", 100, 1, [&](uint32_t i) { return inspector.ListSlots(i); }));
  RETURN_IF_ERROR(measure("ListPages", 3, pages.states_size() / 8192,
                          [&](uint32_t) { return inspector.ListPages(0); }));
  return Watched(rig, false, 0, [&] {
    std::this_thread::sleep_for(2000ms);
    const double before = rig.WakeUps();
    std::this_thread::sleep_for(5000ms);
    absl::PrintF("idle with a watcher: %.0f wake-ups in 5 s\n", rig.WakeUps() - before);
    return OkStatus();
  });
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  tessera::CommandLine command_line("tessera-inspector-bench",
                                    "Measures what watchers and snapshots cost the daemon.");
  uint32_t rounds = 21;
  bool unsampled = false;
  command_line.root().Add("--rounds", rounds, "Of watched and unwatched runs").Range(1, 1000);
  command_line.root().Add("--all", unsampled, "The watcher follows every page");
  return command_line.Run(argc, argv, [&] {
    RETURN_IF_ERROR(tessera::MeasureWatching(rounds, unsampled));
    return tessera::MeasureSnapshots();
  });
}
