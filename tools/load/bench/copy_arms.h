#ifndef TESSERA_TOOLS_LOAD_BENCH_COPY_ARMS_H_
#define TESSERA_TOOLS_LOAD_BENCH_COPY_ARMS_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "common/vulkan/buffer.h"
#include "common/vulkan/command_stream.h"
#include "common/vulkan/shared_objects.h"
#include "tools/load/synthetic_texture.h"

namespace tessera::bench {

// What Tessera is measured against: copies on the transfer queue, in this process, from staging
// that holds the texels already. Submissions overlap, so the queue never waits for the CPU.
class CopyArms {
 public:
  static Result<std::unique_ptr<CopyArms>> Create(const Instance& instance,
                                                  const PhysicalDevice& physical,
                                                  const SyntheticTexture& texture);

  // All give pages a second.
  // The limit: large copies from buffer to buffer.
  Result<double> Link(uint32_t pages);
  // The limit of any copy into an atlas: one region for each of its columns.
  Result<double> Columns(uint32_t pages) { return InRuns(pages, plan_.rows); }
  // The conventional uploader: one copy region for each page.
  Result<double> Baseline(uint32_t pages) { return InRuns(pages, 1); }

 private:
  CopyArms() = default;
  Result<double> InRuns(uint32_t pages, uint32_t run);
  Result<double> Time(uint32_t pages,
                      const std::function<void(VkCommandBuffer, uint32_t half)>& record);

  std::unique_ptr<Device> device_;
  uint32_t batch_ = 0;  // Pages in a submission. Every object has room for two.
  AtlasPlan plan_;
  Buffer staging_;
  Buffer target_;
  SharedObject<VkImage> atlas_;
  std::unique_ptr<CommandStream> commands_;
};

}  // namespace tessera::bench

#endif  // TESSERA_TOOLS_LOAD_BENCH_COPY_ARMS_H_
