#include "server/residency/atlas_sizes.h"

#include <algorithm>
#include <tuple>

namespace tessera {
namespace {

constexpr uint64_t kMaxAtlasBytes = 256 << 20;
constexpr uint32_t kStepsInDoubling = 64;

}  // namespace

AtlasSizes::AtlasSizes(SlotShape shape, Measure measure) {
  const uint32_t most_across = kMaxAtlasEdge / shape.edge;
  const uint32_t most_slots =
      std::min<uint64_t>(most_across * most_across, kMaxAtlasBytes / shape.bytes());
  std::vector<AtlasSize> measured;
  for (uint32_t slots = most_slots; slots > 0; slots -= std::max(1U, slots / kStepsInDoubling)) {
    // Atlases are as tall as they can be, since a run of slots ends with its column. But drivers
    // pad each row, and two or four columns may need none of that.
    const uint32_t fewest = (slots + most_across - 1) / most_across;
    uint32_t last = 0;
    for (const uint32_t multiple : {1, 2, 4}) {
      const uint32_t columns = (fewest + multiple - 1) / multiple * multiple;
      if (std::exchange(last, columns) == columns || columns > std::min(slots, most_across))
        continue;
      const AtlasPlan plan{shape, columns, slots / columns};
      if (const std::optional<uint64_t> bytes = measure(plan)) measured.push_back({plan, *bytes});
    }
  }
  std::ranges::sort(measured, {}, [](const AtlasSize& size) {
    return std::tuple(size.bytes, -int64_t{size.slots()}, size.plan.columns);
  });
  for (const AtlasSize& size : measured) {
    if (empty() || size.slots() > sizes_.back().slots()) sizes_.push_back(size);
  }
  sizes_.shrink_to_fit();
}

const AtlasSize& AtlasSizes::WithSlots(uint64_t least_slots) const {
  return *std::ranges::lower_bound(sizes_.begin(), sizes_.end() - 1, least_slots, {},
                                   [](const AtlasSize& size) { return uint64_t{size.slots()}; });
}

const AtlasSize& AtlasSizes::Within(uint64_t most_bytes) const {
  return *(std::ranges::upper_bound(sizes_.begin() + 1, sizes_.end(), most_bytes, {},
                                    &AtlasSize::bytes) -
           1);
}

AtlasSizes::Cover AtlasSizes::CoverOf(uint32_t slots, uint64_t most_bytes) const {
  const AtlasSize& whole = Within(most_bytes);
  Cover cover{whole, slots / whole.slots() * whole.bytes, slots / whole.slots()};
  if (slots % whole.slots() == 0) return cover;
  const AtlasSize& rest = WithSlots(slots % whole.slots());
  return {cover.atlases > 0 ? whole : rest, cover.bytes + rest.bytes, cover.atlases + 1};
}

}  // namespace tessera
