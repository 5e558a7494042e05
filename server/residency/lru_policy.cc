#include "server/residency/lru_policy.h"

#include <utility>

namespace tessera {
namespace {

template <typename T>
T& Reach(std::vector<T>& items, size_t index) {
  if (index >= items.size()) items.resize(index + 1);
  return items[index];
}

}  // namespace

LruPolicy::Neighbours& LruPolicy::At(ShapeId shape, SlotId slot) {
  if (slot == kNoSlot) return Reach(anchors_, Raw(shape));
  return Reach(Reach(atlases_, Raw(AtlasOf(slot))), IndexOf(slot));
}

void LruPolicy::Insert(ShapeId shape, SlotId slot) {
  const SlotId newest = std::exchange(At(shape, kNoSlot).older, slot);
  At(shape, slot) = {newest, kNoSlot};
  At(shape, newest).newer = slot;
}

void LruPolicy::Erase(ShapeId shape, SlotId slot, Departure /*departure*/) {
  const Neighbours neighbours = At(shape, slot);
  At(shape, neighbours.older).newer = neighbours.newer;
  At(shape, neighbours.newer).older = neighbours.older;
}

SlotId LruPolicy::Victim(ShapeId shape) { return At(shape, kNoSlot).newer; }

}  // namespace tessera
