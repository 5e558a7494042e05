#ifndef TESSERA_SERVER_RESIDENCY_LRU_POLICY_H_
#define TESSERA_SERVER_RESIDENCY_LRU_POLICY_H_

#include <vector>

#include "server/residency/eviction_policy.h"

namespace tessera {

// Evicts the slot that left every view longest ago.
class LruPolicy final : public EvictionPolicy {
 public:
  void Insert(ShapeId shape, SlotId slot) override;
  void Erase(ShapeId shape, SlotId slot, Departure departure) override;
  SlotId Victim(ShapeId shape) override;

 private:
  struct Neighbours {
    SlotId older = kNoSlot;
    SlotId newer = kNoSlot;
  };

  // The lists are rings through kNoSlot, which stands for the shape's anchor.
  Neighbours& At(ShapeId shape, SlotId slot);

  std::vector<Neighbours> anchors_;
  std::vector<std::vector<Neighbours>> atlases_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_LRU_POLICY_H_
