#ifndef TESSERA_SERVER_GPU_ATLAS_STORE_H_
#define TESSERA_SERVER_GPU_ATLAS_STORE_H_

#include <atomic>
#include <cstdint>
#include <future>
#include <utility>
#include <vector>

#include "common/vulkan/shared_objects.h"
#include "server/residency/atlas_budget.h"

namespace tessera {

// The atlases' images. A large one takes milliseconds to allocate and is asked for well before its
// first upload, so that happens on another thread, one at a time.
class AtlasStore final : public AtlasBackend {
 public:
  struct Atlas {
    AtlasPlan plan;
    SharedObject<VkImage> image;
    ExportedMemory memory;           // Without an fd if the allocation has failed.
    bool in_general_layout = false;  // From its first upload on.
  };

  // Allocations beyond `memory_limit` fail as if the device were full.
  AtlasStore(const DeviceApi& api, uint64_t memory_limit)
      : api_(api), memory_limit_(memory_limit), atlases_(kMaxAtlases), pending_(kMaxAtlases) {}

  uint64_t Measure(const AtlasPlan& plan) override;
  bool Create(AtlasId atlas, const AtlasPlan& plan) override;
  void Retire(AtlasId atlas) override { retired_.push_back(atlas); }

  // Waits for its allocation.
  Atlas& operator[](AtlasId atlas) {
    if (pending_[Raw(atlas)].valid() && !Finish(atlas)) failed_.push_back(atlas);
    return atlases_[Raw(atlas)];
  }
  bool allocating() const { return allocations_ > 0; }
  // Those that have turned out to have no memory since the last call.
  std::vector<AtlasId> TakeFailed() { return std::exchange(failed_, {}); }
  // Those retired since the last call. Each is to be destroyed once its importers have let go.
  std::vector<AtlasId> TakeRetired() { return std::exchange(retired_, {}); }
  void Destroy(AtlasId atlas);

 private:
  Status Allocate(Atlas& atlas);
  bool Finish(AtlasId atlas);

  const DeviceApi& api_;
  const uint64_t memory_limit_;
  std::atomic<uint64_t> allocated_ = 0;
  std::atomic<uint32_t> allocations_ = 0;  // Asked for, and not over.
  bool failing_ = false;
  std::vector<Atlas> atlases_;
  std::vector<std::shared_future<Status>> pending_;
  std::shared_future<Status> latest_;
  std::vector<AtlasId> failed_;
  std::vector<AtlasId> retired_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_GPU_ATLAS_STORE_H_
