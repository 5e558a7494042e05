// The daemon's memory, imported into the application's Vulkan device.
#ifndef TESSERA_CLIENT_VULKAN_IMPORTS_H_
#define TESSERA_CLIENT_VULKAN_IMPORTS_H_

#include "client/runtime/backend.h"
#include "common/vulkan/shared_objects.h"
#include "tessera/tessera.h"

namespace tessera {

struct VulkanLease final : Import {
  SharedObject<VkBuffer> buffer;
};

struct VulkanAtlas final : Import {
  ~VulkanAtlas() override {
    if (registry != nullptr) registry->Unregister(descriptor_index);
  }

  SharedObject<VkImage> image;
  Owned<VkImageView> view;
  AtlasRegistry* registry = nullptr;  // That it is registered with.
};

struct VulkanBlock final : Import {
  SharedObject<VkImage> block;
};

struct VulkanWhole final : WholeImport {
  void Describe(WholeTexture& texture) const override {
    texture.image = image.object.get();
    texture.view = view.get();
  }

  SharedObject<VkImage> image;  // Without memory if it lies in a block.
  Owned<VkImageView> view;
};

inline const VulkanLease& AsLease(const Import& import) {
  return static_cast<const VulkanLease&>(import);
}
inline const VulkanAtlas& AsAtlas(const Import& import) {
  return static_cast<const VulkanAtlas&>(import);
}

}  // namespace tessera

#endif  // TESSERA_CLIENT_VULKAN_IMPORTS_H_
