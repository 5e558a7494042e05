// The daemon's memory, imported into the application's device.
#ifndef TESSERA_CLIENT_IMPORTS_H_
#define TESSERA_CLIENT_IMPORTS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "common/vulkan/shared_objects.h"
#include "tessera/tessera.h"

namespace tessera {

// Imports are shared with the frames that may use them, and are freed with the last of those. Each
// keeps its `tie` until then: the side socket, whose closing tells the daemon that all is let go.

struct ImportedLease {
  std::shared_ptr<void> tie;
  SharedObject<VkBuffer> buffer;
  uint32_t index = 0;
  uint32_t stamp = 0;
};

class ImportedAtlas {
 public:
  // `index` is its place in the library's descriptor array.
  static Result<std::shared_ptr<ImportedAtlas>> Import(const DeviceApi& api,
                                                       AtlasRegistry* registry, uint32_t index,
                                                       const AtlasPlan& plan, ExportedMemory memory,
                                                       std::shared_ptr<void> tie);
  ImportedAtlas() = default;
  ImportedAtlas(const ImportedAtlas&) = delete;
  ~ImportedAtlas();

  const AtlasPlan& plan() const { return plan_; }
  VkImage image() const { return image_.object.get(); }
  VkImageView view() const { return view_.get(); }
  uint32_t descriptor_index() const { return descriptor_index_; }
  // Unlike a handle or an address, never used again.
  uint64_t serial() const { return serial_; }

 private:
  std::shared_ptr<void> tie_;
  AtlasPlan plan_;
  SharedObject<VkImage> image_;
  Owned<VkImageView> view_;
  AtlasRegistry* registry_ = nullptr;
  uint32_t descriptor_index_ = 0;
  uint64_t serial_ = 0;
};

// What a frame's descriptor set refers to.
struct Imports {
  std::shared_ptr<const ImportedLease> lease;
  std::vector<std::shared_ptr<const ImportedAtlas>> atlases;  // By index; some are null.
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_IMPORTS_H_
