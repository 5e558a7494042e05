#include "tests/support/renderer.h"

#include <cstdlib>

#include "tests/support/daemon.h"
#include "tests/support/status.h"

namespace tessera::test {

Renderer::Renderer(const DaemonAddress& daemon, ClientOptions options) {
  setenv("TESSERA_VALIDATE", "1", 0);
  gpu_ = Must(GpuContext::Create(daemon));
  const VulkanOptions given = std::exchange(options.vulkan, gpu_->vulkan_options());
  options.vulkan.allocator = given.allocator;
  options.vulkan.atlas_registry = given.atlas_registry;
  options.daemon = daemon;
  options.on_error = [this](const Status& status) {
    const std::lock_guard lock(mutex_);
    errors_ += status.message() + "\n";
  };
  client_ = Must(Client::Connect(std::move(options)));
  probe_ = Must(Probe::Create(*gpu_, *client_, 1 << 16));
}

Renderer::~Renderer() {
  vkDeviceWaitIdle(gpu_->device().get());
  probe_.reset();
  client_.reset();
  gpu_.reset();
  EXPECT_OK(Instance::ValidationStatus());
}

std::string Renderer::errors() const {
  const std::lock_guard lock(mutex_);
  return errors_;
}

std::vector<Probe::Sample> Renderer::Pages(Texture texture, const LabelledTexture& labels,
                                           PageRect rect) {
  const TextureLayout::Level level = labels.layout().level(rect.mip);
  // The middle of a square of equal texels, or of a smaller mip.
  const auto place = [&](uint32_t page, uint32_t size) {
    return std::min(page * labels.desc.page_size + 4.0F, size - 0.5F) / size;
  };
  std::vector<Probe::Sample> samples;
  for (uint32_t y = rect.y0; y < rect.y1; ++y) {
    for (uint32_t x = rect.x0; x < rect.x1; ++x) {
      for (uint32_t layer = 0; layer < labels.desc.layers.size(); ++layer) {
        samples.push_back({texture.index, layer, place(x, level.width), place(y, level.height),
                           static_cast<float>(rect.mip)});
      }
    }
  }
  return samples;
}

Renderer::Seen Renderer::Judge(const LabelledTexture& labels,
                               std::span<const Probe::Sample> samples,
                               std::span<const Probe::Color> colors) {
  const uint32_t mips = labels.layout().mips();
  Seen seen;
  for (size_t i = 0; i < samples.size(); ++i) {
    const std::optional<uint32_t> mip =
        labels.MipOf(colors[i], samples[i].layer, samples[i].u, samples[i].v);
    const auto wanted = static_cast<uint32_t>(samples[i].lod);
    ++(!mip || *mip < wanted ? seen.wrong
       : *mip == mips        ? seen.fallback
       : *mip == wanted      ? seen.exact
                             : seen.coarser);
  }
  return seen;
}

Renderer::Seen Renderer::Draw(const LabelledTexture& labels, std::span<const Probe::Sample> samples,
                              Feedback feedback) {
  const Seen seen = Judge(labels, samples, Must(probe_->Run(samples, feedback)));
  EXPECT_EQ(seen.wrong, 0U);
  return seen;
}

bool Renderer::DrawUntilSharp(const LabelledTexture& labels,
                              std::span<const Probe::Sample> samples) {
  Seen seen;
  return Eventually([&] { return (seen = Draw(labels, samples)).sharp() || seen.wrong > 0; }) &&
         seen.sharp();
}

}  // namespace tessera::test
