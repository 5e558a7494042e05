#ifndef TESSERA_SERVER_RESIDENCY_ATLAS_SIZES_H_
#define TESSERA_SERVER_RESIDENCY_ATLAS_SIZES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/format/atlas_plan.h"

namespace tessera {

struct AtlasSize {
  AtlasPlan plan;
  uint64_t bytes = 0;  // With the driver's padding.

  uint32_t slots() const { return plan.slots(); }
};

// The atlases that can be made for one shape: a table, so that the core never asks the driver. Each
// has more slots and more bytes than the one before, by at most a sixty-fourth or one slot where
// the padding allows.
class AtlasSizes {
 public:
  // Gives an atlas's bytes, or nothing if the device cannot make it.
  using Measure = absl::FunctionRef<std::optional<uint64_t>(const AtlasPlan&)>;

  // Atlases for some number of slots: `first`, and others if that is not enough.
  struct Cover {
    AtlasSize first;
    uint64_t bytes = 0;
    uint32_t atlases = 0;
  };

  AtlasSizes() = default;
  AtlasSizes(SlotShape shape, Measure measure);

  bool empty() const { return sizes_.empty(); }

  // The rest need !empty(). Where no size will do, they give the nearest.
  const AtlasSize& smallest() const { return sizes_.front(); }
  const AtlasSize& WithSlots(uint64_t least_slots) const;
  const AtlasSize& Within(uint64_t most_bytes) const;
  // As many atlases within `most_bytes` as the slots fill, and a smaller one for the rest.
  Cover CoverOf(uint32_t slots, uint64_t most_bytes) const;

 private:
  std::vector<AtlasSize> sizes_;
};

// For running the core without a device.
inline std::optional<uint64_t> UnpaddedBytes(const AtlasPlan& plan) {
  return uint64_t{plan.slots()} * plan.shape.bytes();
}

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_ATLAS_SIZES_H_
