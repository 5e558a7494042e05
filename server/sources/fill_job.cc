#include "server/sources/fill_job.h"

#include <algorithm>

namespace tessera {

FillJob::FillJob(const TextureLayout& layout, std::vector<Fill> job_fills)
    : fills(std::move(job_fills)),
      layers(layout.layer_count()),
      pieces(fills.size() * layers),
      hashes(pieces.size()),
      statuses(fills.size()) {
  constexpr uint32_t kLargestBlock = 16;
  const std::vector<Layer>& described = layout.desc().layers;
  for (uint32_t first = 0; first < layers; ++first) {
    const Format format = described[first].format;
    if (std::ranges::find(described, format, &Layer::format) != described.begin() + first) continue;
    bytes = (bytes + kLargestBlock - 1) / kLargestBlock * kLargestBlock;
    for (size_t fill = 0; fill < fills.size(); ++fill) {
      const uint32_t size = layout.ShapeOf(fills[fill].page.mip(), first).bytes();
      for (uint32_t layer = first; layer < layers; ++layer) {
        if (described[layer].format == format)
          pieces[fill * layers + layer] = {std::exchange(bytes, bytes + size), size};
      }
    }
  }
}

}  // namespace tessera
