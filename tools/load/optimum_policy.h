#ifndef TESSERA_TOOLS_LOAD_OPTIMUM_POLICY_H_
#define TESSERA_TOOLS_LOAD_OPTIMUM_POLICY_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "common/format/trace.h"
#include "server/residency/eviction_policy.h"

namespace tessera {

// Belady's rule: reads ahead in the trace, and evicts the page that is needed last. No policy needs
// fewer uploads of one shape. The core must number textures as the trace does.
class OptimumPolicy final : public EvictionPolicy {
 public:
  // `frame` is the one being played.
  OptimumPolicy(const Trace& trace, const uint32_t& frame);

  void Load(ShapeId shape, SlotId slot, PageKey page, uint32_t layer) override;
  void Insert(ShapeId shape, SlotId slot) override;
  void Erase(ShapeId shape, SlotId slot, Departure departure) override;
  SlotId Victim(ShapeId shape) override;

 private:
  struct Content {
    PageKey page;
    uint32_t next_needed = 0;
  };

  const uint32_t& frame_;
  absl::flat_hash_map<PageKey, std::vector<uint32_t>> entries_;  // The frames in which each enters.
  absl::flat_hash_map<SlotId, Content> contents_;
  absl::flat_hash_map<ShapeId, absl::btree_set<std::pair<uint32_t, SlotId>>> cached_;
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_LOAD_OPTIMUM_POLICY_H_
