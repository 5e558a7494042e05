#include "server/gpu/whole_store.h"

#include "common/base/status.h"

namespace tessera {

Status WholeStore::Measure(WholeRequest& request) const {
  ASSIGN_OR_RETURN(const WholeNeeds needs, MeasureWhole(api_, request.key.plan));
  request.bytes = needs.memory.size;
  request.alignment = needs.memory.alignment;
  if (needs.dedicated) request.memory = WholeMemory::kOwn;
  return OkStatus();
}

bool WholeStore::CarryOut(const BlockOrders& orders, Wholes& wholes) {
  for (const BlockId block : orders.destroy) blocks_.erase(block);
  bool failed = false;
  for (const BlockOrders::Creation& order : orders.create) {
    Result<SharedObject<VkImage>> made =
        order.dedicated ? MakeWhole(api_, order.plan) : MakeBlock(api_, order.plan, order.bytes);
    if (made.ok()) {
      blocks_[order.block] = std::make_shared<SharedObject<VkImage>>(*std::move(made));
      wholes.BlockCreated(order.block);
    } else {
      failed = true;
      wholes.BlockFailed(order.block,
                         Annotate(made.status(), "the daemon got no GPU memory for the texture"));
    }
  }
  return failed;
}

Result<std::shared_ptr<const Owned<VkImage>>> WholeStore::ImageOf(
    const Wholes::Texture& texture) const {
  const std::shared_ptr<const SharedObject<VkImage>>& block = blocks_.at(texture.place.block);
  if (texture.request.memory == WholeMemory::kOwn)
    return std::shared_ptr<const Owned<VkImage>>(block, &block->object);
  ASSIGN_OR_RETURN(Owned<VkImage> image, MakeWholeAt(api_, texture.request.key.plan,
                                                     block->memory.get(), texture.place.offset));
  return std::make_shared<const Owned<VkImage>>(std::move(image));
}

}  // namespace tessera
