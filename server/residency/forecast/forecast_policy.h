#ifndef TESSERA_SERVER_RESIDENCY_FORECAST_FORECAST_POLICY_H_
#define TESSERA_SERVER_RESIDENCY_FORECAST_FORECAST_POLICY_H_

#include <vector>

#include "server/residency/eviction_policy.h"
#include "server/residency/forecast/shape_cache.h"

namespace tessera {

// Evicts runs of slots whose pages are least likely to be needed soon, as learnt from how pages
// have returned so far. docs/eviction.md explains it.
class ForecastPolicy final : public EvictionPolicy {
 public:
  void AddAtlas(ShapeId shape, AtlasId atlas, uint32_t slots) override {
    if (Raw(shape) >= shapes_.size()) shapes_.resize(Raw(shape) + 1);
    shapes_[Raw(shape)].AddAtlas(atlas, slots);
  }
  void RemoveAtlas(ShapeId shape, AtlasId atlas) override {
    shapes_[Raw(shape)].RemoveAtlas(atlas);
  }
  void ExpectLoad(ShapeId shape, PageKey page, uint32_t layer) const override {
    if (Raw(shape) < shapes_.size()) shapes_[Raw(shape)].ExpectLoad(forecast::NameOf(page, layer));
  }
  void Load(ShapeId shape, SlotId slot, PageKey page, uint32_t layer) override {
    shapes_[Raw(shape)].Load(slot, forecast::NameOf(page, layer));
  }
  void Insert(ShapeId shape, SlotId slot) override { shapes_[Raw(shape)].Insert(slot); }
  void Erase(ShapeId shape, SlotId slot, Departure departure) override {
    shapes_[Raw(shape)].Erase(slot, departure);
  }
  SlotId Victim(ShapeId shape) override { return shapes_[Raw(shape)].Victim(); }

 private:
  std::vector<forecast::ShapeCache> shapes_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_FORECAST_FORECAST_POLICY_H_
