#include "tools/load/run/chaos.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <csignal>

#include "common/base/status.h"

namespace tessera::load {
namespace {

constexpr double kLeaseSeconds = 2;  // The daemon's default.
constexpr std::array kEventNames = {"client_kills",   "short_freezes", "long_freezes",
                                    "budget_changes", "invalidations", "daemon_kills"};

}  // namespace

Chaos::Chaos(const Workload& workload, const Board& board, Fleet& fleet, Target& target)
    : workload_(workload),
      board_(board),
      fleet_(fleet),
      target_(target),
      random_(workload.options().seed),
      back_at_(fleet.size()),
      next_event_(board.start() + ToDuration(workload.options().chaos_interval)) {
  for (uint32_t client = 0; client < fleet.size(); ++client) {
    const Role& role = workload.roles()[client];
    if (role.first_in_scene && workload.is_produced(role.scene)) producers_.push_back(client);
  }
  for (const char* name : kEventNames) counts_[name] = 0;
}

Chaos::Event Chaos::DrawEvent() {
  if (deck_.empty()) {
    deck_ = {Event::kKill,       Event::kKill,         Event::kShortFreeze,
             Event::kLongFreeze, Event::kBudgetChange, Event::kBudgetChange};
    if (!producers_.empty()) deck_.insert(deck_.end(), 2, Event::kInvalidation);
    // Each daemon lives twice as long as the one before, so that a leak has time to show.
    if (std::has_single_bit(++decks_) && target_.is_private()) deck_.push_back(Event::kDaemonKill);
    std::ranges::shuffle(deck_, random_);
  }
  const Event event = deck_.back();
  deck_.pop_back();
  return event;
}

Status Chaos::Tick() {
  RETURN_IF_ERROR(Revive(Clock::now()));
  if (Clock::now() < next_event_) return OkStatus();
  next_event_ += ToDuration(workload_.options().chaos_interval);
  return CarryOut(DrawEvent());
}

Status Chaos::CarryOut(Event event) {
  const uint64_t choice = random_();
  const double amount = random_() * 0x1p-64;
  const uint32_t client = choice % fleet_.size();
  switch (event) {
    case Event::kKill:
      if (!fleet_.running(client)) return OkStatus();
      fleet_.Kill(client);
      back_at_[client] = Clock::now() + ToDuration(amount);
      break;
    case Event::kShortFreeze:
    case Event::kLongFreeze:
      if (!fleet_.running(client)) return OkStatus();
      // Half of them between recording a frame and submitting it, the worst moment.
      if ((choice >> 32) % 2 == 0) {
        board_.clients()[client].freeze_in_frame = true;
      } else {
        fleet_.Signal(client, SIGSTOP);
      }
      back_at_[client] =
          Clock::now() +
          ToDuration(kLeaseSeconds * (event == Event::kLongFreeze ? 1.5 + amount : amount / 2));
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

Status Chaos::ChangeBudget(double share) {
  const Status status = target_.SetBudget(target_.first_status().budget_bytes() * share);
  // The daemon is right to refuse a cut that its tails and pins do not fit in.
  return IsResourceExhausted(status) ? OkStatus() : status;
}

void Chaos::Invalidate(uint32_t producer, uint32_t edition) {
  board_.clients()[producer].edition = edition;
  ++board_.clients()[producer].invalidations;
}

Status Chaos::Revive(Clock::time_point now) {
  for (uint32_t client = 0; client < fleet_.size(); ++client) {
    if (now < back_at_[client]) continue;
    board_.clients()[client].freeze_in_frame = false;
    if (!fleet_.running(client)) RETURN_IF_ERROR(fleet_.Start(client));
    // Every time, because a client may be just about to stop itself.
    fleet_.Signal(client, SIGCONT);
  }
  return OkStatus();
}

Status Chaos::Mend() {
  if (std::exchange(next_event_, Clock::time_point::max()) != Clock::time_point::max()) {
    std::ranges::fill(back_at_, Clock::time_point());
    for (const uint32_t producer : producers_) Invalidate(producer, kLastEdition);
    RETURN_IF_ERROR(ChangeBudget(1));
  }
  return Revive(Clock::now());
}

}  // namespace tessera::load
