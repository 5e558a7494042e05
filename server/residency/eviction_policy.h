#ifndef TESSERA_SERVER_RESIDENCY_EVICTION_POLICY_H_
#define TESSERA_SERVER_RESIDENCY_EVICTION_POLICY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/format/page_key.h"
#include "server/residency/ids.h"

namespace tessera {

// Why a cached slot stops being one.
enum class Departure : uint8_t {
  kNeeded,   // A view wants its content again.
  kDropped,  // Its content is gone: evicted, invalidated, or in an atlas that drains.
};

// Chooses which cached slot, one that no view needs, is given to the next miss. A slot goes round:
//
//   Load -> (in view) -> Insert -> (cached) -> Erase
//
// One copy region fills a whole run of consecutive slots, and regions, not bytes, limit uploads. So
// a good policy makes one victim follow the last.
class EvictionPolicy {
 public:
  virtual ~EvictionPolicy() = default;

  // An atlas has no cached slots when it comes or goes.
  virtual void AddAtlas(ShapeId /*shape*/, AtlasId /*atlas*/, uint32_t /*slots*/) {}
  virtual void RemoveAtlas(ShapeId /*shape*/, AtlasId /*atlas*/) {}

  // A hint that Load() may follow soon. The shape may have no atlas.
  virtual void ExpectLoad(ShapeId /*shape*/, PageKey /*page*/, uint32_t /*layer*/) const {}
  // A miss: `slot` is to hold this layer of this page.
  virtual void Load(ShapeId /*shape*/, SlotId /*slot*/, PageKey /*page*/, uint32_t /*layer*/) {}
  virtual void Insert(ShapeId shape, SlotId slot) = 0;
  virtual void Erase(ShapeId shape, SlotId slot, Departure departure) = 0;

  // The slot to evict now. The shape has at least one that is cached.
  virtual SlotId Victim(ShapeId shape) = 0;
};

// The default comes first.
std::vector<std::string> EvictionPolicyNames();
// Null for an unknown name.
std::unique_ptr<EvictionPolicy> MakeEvictionPolicy(const std::string& name);

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_EVICTION_POLICY_H_
