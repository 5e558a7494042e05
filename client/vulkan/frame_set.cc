#include "client/vulkan/frame_set.h"

#include "common/base/status.h"

namespace tessera {
namespace {

bool Replace(std::weak_ptr<const void>& known, const std::shared_ptr<const void>& owner) {
  const bool differs = known.owner_before(owner) || owner.owner_before(known);
  if (differs) known = owner;
  return differs;
}

}  // namespace

Result<FrameSet> FrameSet::Create(const DeviceApi& api, const Passes& passes) {
  FrameSet set(passes);
  ASSIGN_OR_RETURN(set.set_, DescriptorSet::Create(api, passes.set_layout(), passes.bindings()));
  set.WriteAtlases(0, TESSERA_MAX_ATLASES, passes.blank_view());
  return set;
}

void FrameSet::BindBuffer(uint32_t binding, VkBuffer buffer,
                          const std::shared_ptr<const void>& owner) {
  if (Replace(owners_[binding], owner)) set_.WriteBuffer(binding, buffer);
}

void FrameSet::BindAtlases(const std::shared_ptr<const Imports>& imports) {
  if (!Replace(owners_[TESSERA_BINDING_ATLASES], imports)) return;
  atlases_.resize(std::max(atlases_.size(), imports->atlases.size()));
  for (uint32_t index = 0; index < atlases_.size(); ++index) {
    const std::shared_ptr<const Import> atlas =
        index < imports->atlases.size() ? imports->atlases[index].import : nullptr;
    if (Replace(atlases_[index], atlas))
      WriteAtlases(index, 1, atlas ? AsAtlas(*atlas).view.get() : passes_->blank_view());
  }
}

void FrameSet::WriteAtlases(uint32_t first, uint32_t count, VkImageView view) const {
  const std::vector<VkDescriptorImageInfo> infos(count,
                                                 {VK_NULL_HANDLE, view, VK_IMAGE_LAYOUT_GENERAL});
  set_.WriteImages(TESSERA_BINDING_ATLASES, first, infos, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE);
}

}  // namespace tessera
