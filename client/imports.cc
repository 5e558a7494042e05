#include "client/imports.h"

#include <atomic>

#include "common/base/status.h"
#include "common/format/format.h"
#include "common/vulkan/recipes.h"

namespace tessera {

Result<std::shared_ptr<ImportedAtlas>> ImportedAtlas::Import(const DeviceApi& api,
                                                             AtlasRegistry* registry,
                                                             uint32_t index, const AtlasPlan& plan,
                                                             ExportedMemory memory,
                                                             std::shared_ptr<void> tie) {
  static std::atomic<uint64_t> last_serial = 0;
  auto atlas = std::make_shared<ImportedAtlas>();
  atlas->tie_ = std::move(tie);
  atlas->plan_ = plan;
  atlas->serial_ = ++last_serial;
  ASSIGN_OR_RETURN(atlas->image_, MakeAtlas(api, plan, std::move(memory)));
  ASSIGN_OR_RETURN(atlas->view_,
                   MakeView(api, atlas->image(),
                            static_cast<VkFormat>(InfoOf(plan.shape.format).vulkan_format)));
  atlas->registry_ = registry;
  atlas->descriptor_index_ = registry != nullptr ? registry->Register(atlas->view()) : index;
  return atlas;
}

ImportedAtlas::~ImportedAtlas() {
  if (registry_ != nullptr) registry_->Unregister(descriptor_index_);
}

}  // namespace tessera
