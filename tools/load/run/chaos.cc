#include "tools/load/run/chaos.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <csignal>
#include <functional>

#include "common/base/status.h"

namespace tessera::load {
namespace {

constexpr double kLeaseSeconds = 2;  // The daemon's default.
constexpr double kLongestStallSeconds = 4;
// Without the last two events, which the clients count when they happen.
constexpr std::array kEventNames = {"client_kills",   "short_freezes", "long_freezes",
                                    "budget_changes", "invalidations", "source_stalls",
                                    "daemon_kills"};

}  // namespace

Chaos::Chaos(const Workload& workload, const Board& board, Fleet& fleet, Target& target)
    : workload_(workload),
      board_(board),
      fleet_(fleet),
      target_(target),
      random_(workload.options().seed),
      next_event_(board.start() + ToDuration(workload.options().chaos_interval)) {
  for (uint32_t client = 0; client < fleet.size(); ++client) {
    const Role& role = workload.roles()[client];
    if (role.first_in_scene && workload.is_produced(role.scene)) producers_.push_back(client);
    if (role.exact) exact_clients_.push_back(client);
  }
  for (const char* name : kEventNames) counts_[name] = 0;
}

Chaos::Event Chaos::DrawEvent() {
  if (deck_.empty()) {
    deck_ = {Event::kKill,       Event::kKill,         Event::kShortFreeze,
             Event::kLongFreeze, Event::kBudgetChange, Event::kBudgetChange};
    if (!producers_.empty())
      deck_.insert(deck_.end(), {Event::kInvalidation, Event::kInvalidation, Event::kStall});
    if (!exact_clients_.empty())
      deck_.insert(deck_.end(), {Event::kExactKill, Event::kExactFreeze});
    // Each daemon lives twice as long as the one before, so that a leak has time to show.
    if (std::has_single_bit(++decks_) && target_.is_private()) deck_.push_back(Event::kDaemonKill);
    std::ranges::shuffle(deck_, random_);
  }
  const Event event = deck_.back();
  deck_.pop_back();
  return event;
}

Status Chaos::Tick(bool hold_back) {
  RETURN_IF_ERROR(Revive(Clock::now()));
  if (Clock::now() < next_event_) return OkStatus();
  next_event_ += ToDuration(workload_.options().chaos_interval);
  return hold_back ? OkStatus() : CarryOut(DrawEvent());
}

Status Chaos::CarryOut(Event event) {
  const uint64_t choice = random_();
  const double amount = random_() * 0x1p-64;
  const uint32_t client = choice % fleet_.size();
  const bool in_frame = (choice >> 32) % 2 == 0;
  switch (event) {
    case Event::kKill:
      if (!fleet_.running(client)) return OkStatus();
      Strike(client, Mishap::kDeath, amount, false);
      break;
    case Event::kShortFreeze:
    case Event::kLongFreeze:
      if (!fleet_.running(client)) return OkStatus();
      Strike(client, Mishap::kFreeze,
             kLeaseSeconds * (event == Event::kLongFreeze ? 1.5 + amount : amount / 2), in_frame);
      break;
    case Event::kExactKill:
    case Event::kExactFreeze:
      // A client that is down, or has a mishap coming, might not get to this one.
      std::ranges::shuffle(exact_clients_, random_);
      if (const auto ready =
              std::ranges::find_if(exact_clients_, std::bind_front(&Chaos::IsReady, this));
          ready == exact_clients_.end()) {
        deck_.push_back(event);
      } else if (event == Event::kExactKill) {
        Strike(*ready, Mishap::kDeath, amount, true);
      } else {
        Strike(*ready, Mishap::kFreeze, 2 * kLeaseSeconds * amount, true);
      }
      return OkStatus();
    case Event::kStall:
      board_.clients()[producers_[choice % producers_.size()]].stalled_until =
          Clock::now() + ToDuration(std::lerp(1, kLongestStallSeconds, amount));
      break;
    case Event::kBudgetChange:
      RETURN_IF_ERROR(ChangeBudget(std::pow(8, -amount)));
      break;
    case Event::kInvalidation: {
      const uint32_t producer = producers_[choice % producers_.size()];
      Invalidate(producer, (board_.clients()[producer].edition + 1) % kLastEdition);
      break;
    }
    case Event::kDaemonKill:
      RETURN_IF_ERROR(target_.KillAndRestart(std::chrono::milliseconds(choice % 300)));
      break;
  }
  ++counts_[kEventNames[static_cast<size_t>(event)]];
  return OkStatus();
}

bool Chaos::IsReady(uint32_t client) const {
  const ClientRecord& record = board_.clients()[client];
  return record.mishap == Mishap::kNone && record.back_at.load() <= Clock::now();
}

void Chaos::Strike(uint32_t client, Mishap mishap, double seconds, bool in_frame) {
  ClientRecord& record = board_.clients()[client];
  if (in_frame && record.mishap == Mishap::kNone) {
    record.mishap_lasts = ToDuration(seconds);
    record.mishap = mishap;
    return;
  }
  record.back_at = Clock::now() + ToDuration(seconds);
  if (mishap == Mishap::kDeath) {
    fleet_.Kill(client);
  } else {
    fleet_.Signal(client, SIGSTOP);
  }
}

Status Chaos::ChangeBudget(double share) {
  // Only the pages' part changes, or whole textures could leave a new client no room for its tails.
  const uint64_t budget = target_.first_status().budget_bytes();
  const uint64_t whole_bytes = workload_.options().whole_bytes();
  const uint64_t kept = whole_bytes == 0 ? 0 : std::min(budget / 2, whole_bytes + budget / 16);
  const Status status = target_.SetBudget(kept + (budget - kept) * share);
  // The daemon is right to refuse a cut that its tails and pins do not fit in.
  return IsResourceExhausted(status) ? OkStatus() : status;
}

void Chaos::Invalidate(uint32_t producer, uint32_t edition) {
  board_.clients()[producer].edition = edition;
  ++board_.clients()[producer].invalidations;
}

Status Chaos::Revive(Clock::time_point due_by) {
  for (uint32_t client = 0; client < fleet_.size(); ++client) {
    if (due_by < board_.clients()[client].back_at.load()) continue;
    if (!fleet_.running(client)) RETURN_IF_ERROR(fleet_.Start(client));
    // Every time, because a client may be just about to stop itself.
    fleet_.Signal(client, SIGCONT);
  }
  return OkStatus();
}

Status Chaos::Mend() {
  if (std::exchange(next_event_, Clock::time_point::max()) != Clock::time_point::max()) {
    for (ClientRecord& record : board_.clients()) {
      record.mishap = Mishap::kNone;
      record.stalled_until = Clock::time_point();
    }
    for (const uint32_t producer : producers_) Invalidate(producer, kLastEdition);
    RETURN_IF_ERROR(ChangeBudget(1));
  }
  return Revive(Clock::time_point::max());
}

}  // namespace tessera::load
