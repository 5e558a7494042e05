#ifndef TESSERA_SERVER_RESIDENCY_INSTANT_BACKEND_H_
#define TESSERA_SERVER_RESIDENCY_INSTANT_BACKEND_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "server/residency/core.h"

namespace tessera {

// Atlases without a device, for running the core alone: each costs exactly its slots' bytes.
class InstantBackend : public AtlasBackend {
 public:
  uint64_t Measure(const AtlasPlan& plan) override {
    return uint64_t{plan.slots()} * plan.shape.bytes();
  }
  bool Create(AtlasId /*atlas*/, const AtlasPlan& /*plan*/) override { return true; }
  void Retire(AtlasId atlas) override { retired_.push_back(atlas); }

  // Returns whether there were any, in which case the core has more to schedule.
  bool DestroyRetired(Core& core) {
    for (const AtlasId atlas : retired_) core.AtlasDestroyed(atlas);
    return !std::exchange(retired_, {}).empty();
  }

 private:
  std::vector<AtlasId> retired_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_INSTANT_BACKEND_H_
