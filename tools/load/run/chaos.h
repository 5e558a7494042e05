#ifndef TESSERA_TOOLS_LOAD_RUN_CHAOS_H_
#define TESSERA_TOOLS_LOAD_RUN_CHAOS_H_

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "tools/load/run/fleet.h"
#include "tools/load/run/target.h"

namespace tessera::load {

// Does to a run what a bad day would. The events come from a shuffled deck, so that a short run
// meets every kind, and their order follows from the seed.
class Chaos {
 public:
  Chaos(const Workload& workload, const Board& board, Fleet& fleet, Target& target);

  // Carries out what is due.
  Status Tick();
  // Brings back every client and the budget, and gives produced scenes their last edition.
  Status Mend();

  const std::map<std::string, uint64_t>& counts() const { return counts_; }

 private:
  enum class Event : uint8_t {
    kKill,
    kShortFreeze,
    kLongFreeze,
    kBudgetChange,
    kInvalidation,
    kDaemonKill,
  };

  Event DrawEvent();
  Status CarryOut(Event event);
  Status ChangeBudget(double share);
  void Invalidate(uint32_t producer, uint32_t edition);
  Status Revive(Clock::time_point now);

  const Workload& workload_;
  const Board& board_;
  Fleet& fleet_;
  Target& target_;
  std::mt19937_64 random_;
  std::vector<Event> deck_;
  std::vector<uint32_t> producers_;
  std::vector<Clock::time_point> back_at_;  // By client: when a dead or frozen one returns.
  Clock::time_point next_event_;
  uint64_t decks_ = 0;
  std::map<std::string, uint64_t> counts_;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_CHAOS_H_
