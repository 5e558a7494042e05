#include "server/gpu/atlas_store.h"

#include "absl/strings/str_cat.h"
#include "common/byte_size.h"
#include "server/log.h"

namespace tessera {

uint64_t AtlasStore::Measure(const AtlasPlan& plan) {
  return MeasureAtlas(api_, plan).value_or(UINT64_MAX);
}

bool AtlasStore::Create(AtlasId atlas, const AtlasPlan& plan) {
  absl::StatusOr<SharedObject<VkImage>> image = MakeAtlas(api_, plan);
  if (image.ok() && allocated_ + image->bytes > memory_limit_)
    image = VulkanStatus(VK_ERROR_OUT_OF_DEVICE_MEMORY, "cannot create device memory");
  if (!image.ok()) {
    if (!std::exchange(failing_, true)) {
      LogWarning(absl::StrCat("the pool stays at about ", FormatByteSize(allocated_),
                              ", below its budget, for now: ", image.status().message()));
    }
    return false;
  }
  allocated_ += image->bytes;
  (*this)[atlas] = {plan, *std::move(image)};
  return true;
}

void AtlasStore::Destroy(AtlasId atlas) {
  allocated_ -= (*this)[atlas].image.bytes;
  failing_ = false;
  const Atlas destroyed = std::exchange((*this)[atlas], {});
}

}  // namespace tessera
