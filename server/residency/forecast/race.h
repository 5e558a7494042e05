#ifndef TESSERA_SERVER_RESIDENCY_FORECAST_RACE_H_
#define TESSERA_SERVER_RESIDENCY_FORECAST_RACE_H_

#include <cstdint>
#include <random>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "server/residency/forecast/return_model.h"

namespace tessera::forecast {

// Runs two imaginary caches beside the real one, on a sample of the pages: one evicts by LRU, the
// other by the model. Each is kept as large as the real cache's part of the sample, so their hits
// compare.
class Race {
 public:
  explicit Race(uint32_t slots);

  // The next three are only for pages in the sample.
  bool Samples(Name name) const { return name * 0x9e3779b1U <= last_sampled_; }
  // The real cache has gained or lost the page.
  void Insert(Name name, DepartureNote note);
  void Drop(Name name, const ReturnModel& model, Tick now);
  // A view needs the page, whether or not the real cache has it.
  void Need(Name name, const ReturnModel& model, Tick now);

  // Whether the model has proved better than LRU, and not lost its lead since.
  bool model_leads() const { return model_leads_; }
  // The part of LRU's recent uploads that the real cache has saved; below 0 if it needed more.
  float saving() const;

 private:
  struct Entry {
    Name name;
    DepartureNote note;
  };

  bool EraseFromLru(Name name);
  bool EraseFromModel(Name name);
  void Trim(const ReturnModel& model, Tick now);

  float sampled_slots_;
  uint32_t last_sampled_;

  absl::flat_hash_set<Name> real_;
  absl::btree_map<uint64_t, Name> lru_;
  absl::flat_hash_map<Name, uint64_t> lru_places_;
  uint64_t next_lru_place_ = 0;
  std::vector<Entry> by_model_;
  absl::flat_hash_map<Name, uint32_t> model_places_;
  std::minstd_rand random_;

  // All three fade.
  float lru_misses_ = 0;
  float real_lead_ = 0;
  float model_lead_ = 0;
  bool model_leads_ = false;
};

}  // namespace tessera::forecast

#endif  // TESSERA_SERVER_RESIDENCY_FORECAST_RACE_H_
