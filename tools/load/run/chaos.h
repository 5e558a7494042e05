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

  // Carries out what is due. With `hold_back` it starts nothing new, since a kill would set free a
  // client that is stuck, and so hide the fault.
  Status Tick(bool hold_back);
  // Brings back every client, source and the budget, and gives produced scenes their last edition.
  Status Mend();

  const std::map<std::string, uint64_t>& counts() const { return counts_; }

 private:
  enum class Event : uint8_t {
    kKill,
    kShortFreeze,
    kLongFreeze,
    kBudgetChange,
    kInvalidation,
    kStall,
    kDaemonKill,
    // These two strike an exact client in the middle of a frame.
    kExactKill,
    kExactFreeze,
  };

  Event DrawEvent();
  Status CarryOut(Event event);
  bool IsReady(uint32_t client) const;
  void Strike(uint32_t client, Mishap mishap, double seconds, bool in_frame);
  Status ChangeBudget(double share);
  void Invalidate(uint32_t producer, uint32_t edition);
  Status Revive(Clock::time_point due_by);

  const Workload& workload_;
  const Board& board_;
  Fleet& fleet_;
  Target& target_;
  std::mt19937_64 random_;
  std::vector<Event> deck_;
  std::vector<uint32_t> producers_;
  std::vector<uint32_t> exact_clients_;
  Clock::time_point next_event_;
  uint64_t decks_ = 0;
  std::map<std::string, uint64_t> counts_;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_CHAOS_H_
