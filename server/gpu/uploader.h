#ifndef TESSERA_SERVER_GPU_UPLOADER_H_
#define TESSERA_SERVER_GPU_UPLOADER_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "common/vulkan/command_stream.h"
#include "server/gpu/atlas_store.h"

namespace tessera {

// Copies staged pages into their slots on the transfer queue, and writes the lease words. It runs
// no shader, so it takes no time from renderers. Pages that are neighbours both in staging and in
// an atlas's column go as one copy region: regions, not bytes, limit the rate.
class Uploader {
 public:
  // `on_progress` is called, on another thread, when Passed() has more to tell.
  static absl::StatusOr<std::unique_ptr<Uploader>> Create(const Device& device, AtlasStore& atlases,
                                                          std::function<void()> on_progress);
  ~Uploader();

  void Copy(VkBuffer source, uint32_t offset, SlotId slot);
  void WriteLease(uint32_t index, uint32_t stamp) { lease_writes_.emplace_back(index, stamp); }
  const SharedObject<VkBuffer>& leases() const { return leases_; }

  // Returns the value that Passed() reaches when everything asked for so far is done.
  absl::StatusOr<uint64_t> Submit();
  // An error means that the device is lost.
  absl::StatusOr<uint64_t> Passed() const { return commands_->Passed(); }

  uint64_t regions() const { return regions_; }

 private:
  struct Copies {
    AtlasId atlas;
    VkBuffer source;
    std::vector<VkBufferImageCopy> regions;
    uint32_t slot_bytes = 0;
    // What would extend the last region.
    SlotId next_slot = kNoSlot;
    uint32_t next_offset = 0;
  };

  Uploader(const Device& device, AtlasStore& atlases) : device_(device), atlases_(atlases) {}
  void RecordCopies(VkCommandBuffer commands);
  void RecordLeaseWrites(VkCommandBuffer commands, bool clear);
  void AwaitSubmissions(const std::function<void()>& on_progress);

  static constexpr uint64_t kStop = UINT64_MAX;

  const Device& device_;
  AtlasStore& atlases_;
  SharedObject<VkBuffer> leases_;
  std::unique_ptr<CommandStream> commands_;
  std::vector<Copies> copies_;
  std::vector<std::pair<uint32_t, uint32_t>> lease_writes_;
  uint64_t regions_ = 0;
  std::atomic<uint64_t> submitted_ = 0;
  std::thread waiter_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_GPU_UPLOADER_H_
