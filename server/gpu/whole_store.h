#ifndef TESSERA_SERVER_GPU_WHOLE_STORE_H_
#define TESSERA_SERVER_GPU_WHOLE_STORE_H_

#include <map>
#include <memory>

#include "common/vulkan/shared_objects.h"
#include "server/residency/wholes.h"

namespace tessera {

// The blocks of GPU memory that whole textures lie in.
class WholeStore {
 public:
  explicit WholeStore(const DeviceApi& api) : api_(api) {}

  // Sets the request's size, and its memory if the driver leaves no choice.
  Status Measure(WholeRequest& request) const;
  // Returns whether a block has failed.
  bool CarryOut(const BlockOrders& orders, Wholes& wholes);

  // For copying to a texture that has its memory. It must go before the block does.
  Result<std::shared_ptr<const Owned<VkImage>>> ImageOf(const Wholes::Texture& texture) const;
  Result<ExportedMemory> Export(BlockId block) const { return blocks_.at(block)->Export(api_); }

 private:
  const DeviceApi& api_;
  std::map<BlockId, std::shared_ptr<const SharedObject<VkImage>>> blocks_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_GPU_WHOLE_STORE_H_
