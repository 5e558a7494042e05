#include "server/residency/forecast/race.h"

#include <algorithm>
#include <limits>

namespace tessera::forecast {
namespace {

constexpr float kSampledPart = 0.125;
constexpr float kFewestSampledSlots = 256;
constexpr float kMostSampledSlots = 2048;
// The model's cache evicts the worst of so many pages, drawn at random.
constexpr uint32_t kCandidates = 12;

// These are in misses for each sampled slot. The memory is long, because a cache that changes its
// mind within each sweep of a camera does worse than either rival.
constexpr float kMemory = 8;
constexpr float kWinningLead = 0.1;
constexpr float kFirstMisses = 0.5;

}  // namespace

Race::Race(uint32_t slots)
    : sampled_slots_(std::min<float>(
          slots, std::clamp(slots * kSampledPart, kFewestSampledSlots, kMostSampledSlots))),
      last_sampled_(double{sampled_slots_} / slots * UINT32_MAX) {}

void Race::Insert(Name name, DepartureNote note) {
  real_.insert(name);
  if (lru_places_.try_emplace(name, next_lru_place_).second)
    lru_.emplace_hint(lru_.end(), next_lru_place_++, name);
  if (model_places_.try_emplace(name, by_model_.size()).second) by_model_.push_back({name, note});
}

void Race::Drop(Name name, const ReturnModel& model, Tick now) {
  real_.erase(name);
  Trim(model, now);
}

void Race::Need(Name name, const ReturnModel& model, Tick now) {
  const int real_hit = real_.erase(name);
  const int lru_hit = EraseFromLru(name);
  const int model_hit = EraseFromModel(name);
  Trim(model, now);
  if (real_hit + lru_hit + model_hit == 3) return;

  const float retained = 1 - 1 / (kMemory * sampled_slots_);
  lru_misses_ = lru_misses_ * retained + (1 - lru_hit);
  real_lead_ = real_lead_ * retained + (real_hit - lru_hit);
  model_lead_ = model_lead_ * retained + (model_hit - lru_hit);
  model_leads_ = model_lead_ > (model_leads_ ? 0 : kWinningLead * sampled_slots_);
}

float Race::saving() const { return real_lead_ / (lru_misses_ + kFirstMisses * sampled_slots_); }

bool Race::EraseFromLru(Name name) {
  const auto place = lru_places_.extract(name);
  return place && lru_.erase(place.mapped());
}

bool Race::EraseFromModel(Name name) {
  const auto place = model_places_.extract(name);
  if (!place) return false;
  const Entry last = by_model_[place.mapped()] = by_model_.back();
  by_model_.pop_back();
  if (last.name != name) model_places_[last.name] = place.mapped();
  return true;
}

void Race::Trim(const ReturnModel& model, Tick now) {
  while (lru_.size() > real_.size()) EraseFromLru(lru_.begin()->second);
  while (by_model_.size() > real_.size()) {
    Name worst = kNobody;
    float least = std::numeric_limits<float>::infinity();
    const uint32_t first = random_() % by_model_.size();
    const uint32_t stride = random_() % by_model_.size();
    for (uint32_t drawn = 0, at = first; drawn < kCandidates; ++drawn) {
      const float worth = model.Worth(by_model_[at].note, now);
      worst = worth < least ? by_model_[at].name : worst;
      least = std::min(least, worth);
      at = at + stride < by_model_.size() ? at + stride : at + stride - by_model_.size();
    }
    EraseFromModel(worst);
  }
}

}  // namespace tessera::forecast
