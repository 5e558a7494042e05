// What the forecast policy remembers of a page.
#ifndef TESSERA_SERVER_RESIDENCY_FORECAST_DEPARTURE_NOTE_H_
#define TESSERA_SERVER_RESIDENCY_FORECAST_DEPARTURE_NOTE_H_

#include <cstdint>

#include "common/format/page_key.h"

namespace tessera::forecast {

// The policy's clock advances by one whenever a slot becomes cached. So it follows the camera, and
// frame rates, pauses and late messages mean nothing to it.
using Tick = uint64_t;

// When a page left view, and its habit: the lengths of its last two long absences, coarsely.
class DepartureNote {
 public:
  static constexpr uint32_t kHabitBits = 6;
  static constexpr uint32_t kHabits = 1 << kHabitBits;

  DepartureNote() = default;
  DepartureNote(Tick left, uint32_t habit) : bits_(left << kHabitBits | habit) {}

  uint32_t habit() const { return bits_ % kHabits; }
  // Wraps after 67 M ticks, when a page passes for a young one once more.
  int32_t AgeAt(Tick now) const {
    return (static_cast<uint32_t>(now) - (bits_ >> kHabitBits)) & (~0U >> kHabitBits);
  }

 private:
  uint32_t bits_ = 0;
};

// A hash of one layer of one page, never kNobody. Two pages that share a name cost a wrong guess.
using Name = uint32_t;
inline constexpr Name kNobody = 0;

// Names in one square of 2 x 2 pages differ only in their lowest bits, which keeps pages that come
// and go together in one cache line of the history.
inline Name NameOf(PageKey page, uint32_t layer) {
  uint64_t hash = (page.bits() & ~uint64_t{0x10001}) * 0x9e3779b97f4a7c15 + layer;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  const Name name = (hash >> 34 << 2) | (page.y() & 1) << 1 | (page.x() & 1);
  return name == kNobody ? 1 : name;
}

}  // namespace tessera::forecast

#endif  // TESSERA_SERVER_RESIDENCY_FORECAST_DEPARTURE_NOTE_H_
