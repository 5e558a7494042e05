#ifndef TESSERA_TOOLS_GPU_WHOLE_READER_H_
#define TESSERA_TOOLS_GPU_WHOLE_READER_H_

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "common/vulkan/buffer.h"
#include "common/vulkan/descriptor_set.h"
#include "tools/gpu/context.h"

namespace tessera {

// Reads whole textures back as an application sees them: through their views, in a shader.
class WholeReader {
 public:
  using Color = std::array<float, 4>;

  static Result<std::unique_ptr<WholeReader>> Create(GpuContext& gpu, Client& client);

  // Due once, before Read().
  Status Acquire(const WholeTexture& texture);
  // Image after image, row after row.
  Result<std::vector<Color>> Read(const WholeTexture& texture, uint32_t mip);

 private:
  WholeReader(GpuContext& gpu, Client& client) : gpu_(gpu), client_(client) {}
  Status SubmitAndWait();

  GpuContext& gpu_;
  Client& client_;
  Buffer results_;
  Owned<VkSampler> sampler_;
  Owned<VkDescriptorSetLayout> set_layout_;
  DescriptorSet set_;
  Owned<VkPipelineLayout> layout_;
  std::array<Owned<VkPipeline>, 3> pipelines_;  // By kind.
};

}  // namespace tessera

#endif  // TESSERA_TOOLS_GPU_WHOLE_READER_H_
