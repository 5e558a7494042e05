#ifndef TESSERA_SERVER_RESIDENCY_FORECAST_RETURN_MODEL_H_
#define TESSERA_SERVER_RESIDENCY_FORECAST_RETURN_MODEL_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "server/residency/forecast/departure_note.h"

namespace tessera::forecast {

// Learns when pages come back into view, and from that what an absent page is worth keeping.
//
// For each habit and age it counts returns, and the time that pages spent waiting. Their ratio is
// the rate of return, which pages that are still away do not distort. A page's worth is the most
// hits for each tick in a slot that it can yield from its present age on. On a loop that rises as
// the page's turn comes nearer; where nothing recurs it falls with age, as LRU assumes.
class ReturnModel {
 public:
  // Four to each doubling, from a sixteenth of the pool's size to 256 times it.
  static constexpr int32_t kAges = 48;

  explicit ReturnModel(uint32_t slots);

  // Returns the page's new habit.
  uint32_t CountReturn(DepartureNote note, Tick now);
  // A spot check found the page away, and stands for so many ticks of waiting.
  void CountWait(DepartureNote note, Tick now, float ticks) { waits_[CellOf(note, now)] += ticks; }

  // Brings Worth() up to date, if that is due.
  void Update(Tick now);

  // In hits a tick.
  float Worth(DepartureNote note, Tick now) const { return WorthIn(CellOf(note, now)); }
  // The same in two steps, of which the first vectorises.
  uint32_t CellOf(DepartureNote note, Tick now) const {
    return AgeGroup(note.AgeAt(now)) * DepartureNote::kHabits + note.habit();
  }
  float WorthIn(uint32_t cell) const { return worth_[cell]; }

 private:
  static constexpr int32_t kOneBits = std::bit_cast<int32_t>(1.0F);
  static constexpr int32_t kGroupShift = 21;
  using Cells = std::array<float, kAges * DepartureNote::kHabits>;

  // A float's exponent and first two bits of mantissa are a logarithm, and a cheap one.
  int32_t AgeGroup(int32_t age) const {
    const float scaled = 1 + static_cast<float>(age) * per_age_unit_;
    return std::min(kAges - 1, (std::bit_cast<int32_t>(scaled) - kOneBits) >> kGroupShift);
  }
  float FirstAgeOf(int32_t group) const;
  float RateOfAll(int32_t group) const;
  void Recompute(float retained);

  float slots_;
  float per_age_unit_;
  float per_long_absence_;
  Tick next_update_ = 0;
  Cells returns_{};
  Cells waits_{};
  Cells worth_{};
};

}  // namespace tessera::forecast

#endif  // TESSERA_SERVER_RESIDENCY_FORECAST_RETURN_MODEL_H_
