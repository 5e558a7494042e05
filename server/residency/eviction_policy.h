#ifndef TESSERA_SERVER_RESIDENCY_EVICTION_POLICY_H_
#define TESSERA_SERVER_RESIDENCY_EVICTION_POLICY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/page_key.h"
#include "server/residency/ids.h"

namespace tessera {

// Chooses which cached slot, one that no view needs, is given to the next miss.
class EvictionPolicy {
 public:
  virtual ~EvictionPolicy() = default;

  // A page enters or leaves one client's view, resident or not.
  virtual void OnEnterView(ClientId /*client*/, PageKey /*page*/, Time /*now*/) {}
  virtual void OnLeaveView(ClientId /*client*/, PageKey /*page*/, Time /*now*/) {}
  // After these, the number may stand for another client or texture.
  virtual void ForgetClient(ClientId /*client*/) {}
  virtual void ForgetTexture(uint32_t /*texture*/) {}

  // The number of slots that `shape` has changed.
  virtual void SetCapacity(ShapeId /*shape*/, uint32_t /*slots*/) {}

  // `slot`, which holds `page` and perhaps identical others, may be evicted from now on.
  virtual void Insert(ShapeId shape, SlotId slot, PageKey page, Time now) = 0;
  // It no longer may: it is needed again, or has been evicted.
  virtual void Erase(ShapeId shape, SlotId slot) = 0;

  // The slot to evict next. The shape has at least one.
  virtual SlotId Victim(ShapeId shape, Time now) = 0;

  // Whether a cached slot in line with the last victim is worth so little that it should go with
  // it. One copy region fills a whole run of slots, and regions, not bytes, limit uploads.
  virtual bool JoinsRun(ShapeId /*shape*/, SlotId /*slot*/) { return false; }
};

// The default comes first.
std::vector<std::string> EvictionPolicyNames();
// Null for an unknown name.
std::unique_ptr<EvictionPolicy> MakeEvictionPolicy(const std::string& name);

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_EVICTION_POLICY_H_
