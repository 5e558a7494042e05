#include "server/gpu/whole_store.h"

#include <sys/resource.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/byte_size.h"
#include "common/base/status.h"

namespace tessera {
namespace {

// A quarter of both limits stays free for atlases, staging, sockets and files. Some drivers keep a
// descriptor for each allocation.
Status CheckRoomForBlock(const DeviceApi& api, size_t blocks) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(api.physical, &properties);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const uint64_t allocations = properties.limits.maxMemoryAllocationCount;
  if (blocks < std::min<uint64_t>(allocations, files.rlim_cur) / 4 * 3) return OkStatus();
  return ResourceExhaustedError(
      absl::StrCat("whole textures have ", blocks, " allocations, which is near the limit on ",
                   allocations < files.rlim_cur ? "those of the driver" : "open files"));
}

// Vulkan promises 1 GiB.
Status CheckAllocationSize(const DeviceApi& api, uint64_t bytes) {
  if (bytes <= 1 << 30) return OkStatus();
  VkPhysicalDeviceMaintenance3Properties limits{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                         .pNext = &limits};
  vkGetPhysicalDeviceProperties2(api.physical, &properties);
  if (bytes <= limits.maxMemoryAllocationSize) return OkStatus();
  return OutOfRangeError(absl::StrCat("the texture has ", FormatByteSize(bytes),
                                      ", and the GPU allocates at most ",
                                      FormatByteSize(limits.maxMemoryAllocationSize), " at once"));
}

Result<SharedObject<VkImage>> Allocate(const DeviceApi& api, const BlockOrders::Creation& order,
                                       size_t blocks) {
  RETURN_IF_ERROR(CheckRoomForBlock(api, blocks));
  return order.dedicated ? MakeWhole(api, order.plan) : MakeBlock(api, order.plan, order.bytes);
}

}  // namespace

Status WholeStore::Measure(WholeRequest& request) const {
  RETURN_IF_ERROR(CheckAllocationSize(api_, request.key.plan.bytes()));
  ASSIGN_OR_RETURN(const WholeNeeds needs, MeasureWhole(api_, request.key.plan));
  RETURN_IF_ERROR(CheckAllocationSize(api_, needs.memory.size));
  request.bytes = needs.memory.size;
  request.alignment = needs.memory.alignment;
  if (needs.dedicated) request.memory = WholeMemory::kOwn;
  return OkStatus();
}

bool WholeStore::CarryOut(const BlockOrders& orders, Wholes& wholes) {
  for (const BlockId block : orders.destroy) blocks_.erase(block);
  bool failed = false;
  for (const BlockOrders::Creation& order : orders.create) {
    Result<SharedObject<VkImage>> made = Allocate(api_, order, blocks_.size());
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
