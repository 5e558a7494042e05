#include "server/gpu/atlas_store.h"

#include "absl/strings/str_cat.h"
#include "common/base/byte_size.h"
#include "common/base/status.h"
#include "server/log.h"

namespace tessera {
namespace {

// A smaller atlas is needed too soon for a thread to help.
constexpr uint64_t kBackgroundBytes = 2 << 20;

}  // namespace

uint64_t AtlasStore::Measure(const AtlasPlan& plan) {
  return MeasureAtlas(api_, plan).value_or(UINT64_MAX);
}

bool AtlasStore::Create(AtlasId atlas, const AtlasPlan& plan) {
  Atlas& created = atlases_[Raw(atlas)];
  created.plan = plan;
  // Once the device has been full, the core hears of a failure before it counts on the slots.
  const bool background =
      !failing_ && uint64_t{plan.slots()} * plan.shape.bytes() >= kBackgroundBytes;
  ++allocations_;
  pending_[Raw(atlas)] = std::async(background ? std::launch::async : std::launch::deferred,
                                    [this, &created, before = latest_]() mutable {
                                      if (before.valid()) std::exchange(before, {}).wait();
                                      Status status = Allocate(created);
                                      --allocations_;
                                      return status;
                                    });
  if (background) latest_ = pending_[Raw(atlas)];
  return background || Finish(atlas);
}

Status AtlasStore::Allocate(Atlas& atlas) {
  ASSIGN_OR_RETURN(SharedObject<VkImage> image, MakeAtlas(api_, atlas.plan));
  if (allocated_ + image.bytes > memory_limit_)
    return VulkanStatus(VK_ERROR_OUT_OF_DEVICE_MEMORY, "cannot create device memory");
  ASSIGN_OR_RETURN(atlas.memory, image.Export(api_));
  allocated_ += image.bytes;
  atlas.image = std::move(image);
  return OkStatus();
}

bool AtlasStore::Finish(AtlasId atlas) {
  const Status status = std::exchange(pending_[Raw(atlas)], {}).get();
  if (!status.ok() && !std::exchange(failing_, true)) {
    LogWarning(absl::StrCat("the pool stays at about ", FormatByteSize(allocated_),
                            ", below its budget, for now: ", status.message()));
  }
  return status.ok();
}

void AtlasStore::Destroy(AtlasId atlas) {
  const Atlas destroyed = std::exchange((*this)[atlas], {});
  std::erase(failed_, atlas);
  allocated_ -= destroyed.image.bytes;
  if (destroyed.memory.fd.valid()) failing_ = false;
}

}  // namespace tessera
