#include "server/residency/forecast/return_model.h"

#include <cmath>
#include <numeric>

namespace tessera::forecast {
namespace {

// Lengths of time are in pools: as many ticks as there are slots.
constexpr float kAgeUnit = 0.0625;
// A shorter absence is a flicker at the edge of the view, and says nothing of a page's habit.
constexpr float kLongAbsence = 0.1;
constexpr float kUpdateInterval = 0.125;
constexpr float kFewestTicksBetweenUpdates = 1024;
constexpr float kMemory = 24;

// Until there is evidence, the rate of return is this over the age. Pages return in crowds, so the
// guess weighs as much as a part of the pool returning.
constexpr float kGuessedRate = 1;
constexpr float kGuessWeight = 0.02;
// A habit is taken to be like all pages together, with the weight of so many returns.
constexpr float kLikenessWeight = 4;

constexpr uint32_t kAbsenceBits = DepartureNote::kHabitBits / 2;
constexpr uint32_t kLongestAbsence = (1 << kAbsenceBits) - 1;

}  // namespace

ReturnModel::ReturnModel(uint32_t slots)
    : slots_(slots),
      per_age_unit_(1 / (kAgeUnit * slots_)),
      per_long_absence_(1 / (kLongAbsence * slots_)) {
  Recompute(1);
}

uint32_t ReturnModel::CountReturn(DepartureNote note, Tick now) {
  returns_[CellOf(note, now)] += 1;
  const uint32_t doublings =
      std::bit_width(static_cast<uint32_t>(note.AgeAt(now) * per_long_absence_));
  const uint32_t shift = doublings == 0 ? 0 : kAbsenceBits;
  return (note.habit() << shift | std::min(doublings, kLongestAbsence)) % DepartureNote::kHabits;
}

void ReturnModel::Update(Tick now) {
  if (now < next_update_) return;
  const float interval = std::max(kUpdateInterval * slots_, kFewestTicksBetweenUpdates);
  next_update_ = now + static_cast<Tick>(interval);
  Recompute(std::exp(-interval / std::max(kMemory * slots_, 8 * interval)));
}

float ReturnModel::FirstAgeOf(int32_t group) const {
  return (std::bit_cast<float>(kOneBits + (group << kGroupShift)) - 1) / per_age_unit_;
}

float ReturnModel::RateOfAll(int32_t group) const {
  const float guessed_returns = 4 + kGuessWeight * slots_;
  const float guessed_wait = guessed_returns * FirstAgeOf(group + 1) / kGuessedRate;
  const auto total = [group](const Cells& cells, float guess) {
    return std::reduce(&cells[group * DepartureNote::kHabits],
                       &cells[group * DepartureNote::kHabits] + DepartureNote::kHabits, guess);
  };
  return total(returns_, guessed_returns) / total(waits_, guessed_wait);
}

// Works back from the oldest age. `hits` and `ticks` are what the best plan for a page of the next
// age yields and costs; a younger page either joins that plan or is given up before it.
void ReturnModel::Recompute(float retained) {
  // Counts that faded to nothing would become denormal, and slow.
  constexpr float kTrace = 1e-9;
  std::array<float, DepartureNote::kHabits> hits{};
  std::array<float, DepartureNote::kHabits> ticks{};
  for (int32_t group = kAges - 1; group >= 0; --group) {
    const float span = FirstAgeOf(group + 1) - FirstAgeOf(group);
    const float likeness_wait = kLikenessWeight / RateOfAll(group);
    for (uint32_t habit = 0; habit < DepartureNote::kHabits; ++habit) {
      const size_t cell = group * size_t{DepartureNote::kHabits} + habit;
      const float returns = returns_[cell] = returns_[cell] * retained + kTrace;
      const float wait = waits_[cell] = waits_[cell] * retained + kTrace;
      const float rate = (returns + kLikenessWeight) / (wait + likeness_wait);
      // The part of the span that a page waits, (1 - exp(-x)) / x, by a series that vectorises.
      const float x = rate * span;
      const float waited = span / (1 + x * (0.5F + x * (1.0F / 6)));
      const float still_away = 1 - rate * waited;
      const float joins = 0.5F + std::copysign(0.5F, hits[habit] - rate * ticks[habit]);
      hits[habit] = rate * waited + joins * still_away * hits[habit];
      ticks[habit] = waited + joins * still_away * ticks[habit];
      worth_[cell] = hits[habit] / ticks[habit];
    }
  }
}

}  // namespace tessera::forecast
