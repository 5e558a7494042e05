#ifndef TESSERA_SERVER_GPU_ATLAS_STORE_H_
#define TESSERA_SERVER_GPU_ATLAS_STORE_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "common/vulkan/shared_objects.h"
#include "server/residency/atlas_budget.h"

namespace tessera {

// The atlases' images.
class AtlasStore final : public AtlasBackend {
 public:
  struct Atlas {
    AtlasPlan plan;
    SharedObject<VkImage> image;
    bool in_general_layout = false;  // From its first upload on.
  };

  // Allocations beyond `memory_limit` fail as if the device were full.
  AtlasStore(const DeviceApi& api, uint64_t memory_limit)
      : api_(api), memory_limit_(memory_limit), atlases_(kMaxAtlases) {}

  uint64_t Measure(const AtlasPlan& plan) override;
  bool Create(AtlasId atlas, const AtlasPlan& plan) override;
  void Retire(AtlasId atlas) override { retired_.push_back(atlas); }

  Atlas& operator[](AtlasId atlas) { return atlases_[Raw(atlas)]; }
  // Those retired since the last call. Each is to be destroyed once its importers have let go.
  std::vector<AtlasId> TakeRetired() { return std::exchange(retired_, {}); }
  void Destroy(AtlasId atlas);

 private:
  const DeviceApi& api_;
  const uint64_t memory_limit_;
  uint64_t allocated_ = 0;
  bool failing_ = false;
  std::vector<Atlas> atlases_;
  std::vector<AtlasId> retired_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_GPU_ATLAS_STORE_H_
