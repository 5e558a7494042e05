#include "tools/bake/pipeline.h"

#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "tools/bake/parallel.h"

namespace tessera::bake {
namespace {

// Bounds the memory. Each step shares its strip among all threads, so few are enough.
constexpr size_t kStripsInFlight = 4;

struct PageJob {
  PageKey key;
  uint32_t layer;
  const PageRow* rows;
  PackedPage packed;
};

// One strip of every layer, as it goes through the steps.
struct Work {
  Status status;
  uint32_t rows = 0;
  std::vector<MipChain::Strip> strips;
  std::vector<std::vector<PageRow>> page_rows;
  std::vector<PageJob> pages;
};

using Layers = std::span<const std::unique_ptr<LayerStream>>;

Status Read(Layers layers, Work& work) {
  work.strips.resize(layers.size());
  return ParallelTry(layers.size(), [&](size_t i) -> Status {
    ASSIGN_OR_RETURN(work.strips[i], layers[i]->ReadStrip());
    return OkStatus();
  });
}

Status Filter(Layers layers, Work& work) {
  for (size_t i = 0; i < layers.size(); ++i) {
    ASSIGN_OR_RETURN(work.page_rows.emplace_back(), layers[i]->Advance(work.strips[i]));
  }
  work.strips.clear();
  return OkStatus();
}

void EncodePages(Layers layers, const TextureLayout& layout, Compression compression, Work& work) {
  for (size_t i = 0; i < work.page_rows[0].size(); ++i) {
    const PageRow& place = work.page_rows[0][i];
    for (uint32_t x = 0; x < layout.level(place.mip).pages_x; ++x) {
      for (uint32_t layer = 0; layer < layers.size(); ++layer)
        work.pages.push_back({{0, place.mip, x, place.y}, layer, &work.page_rows[layer][i]});
    }
  }
  ParallelFor(work.pages.size(), [&](size_t i) {
    PageJob& page = work.pages[i];
    page.packed = PackPage(layers[page.layer]->EncodePage(*page.rows, page.key.x()), compression);
  });
  work.page_rows.clear();
}

}  // namespace

Status WritePages(Layers layers, uint32_t tile, Compression compression, PageFileWriter& writer,
                  Progress& progress) {
  const TextureLayout& layout = writer.header().tiles()[tile].layout;
  uint32_t rows_left = layout.desc().height;
  std::array<Work, kStripsInFlight> works;
  std::atomic<bool> failed = false;
  Status result;

  const auto read = [&](size_t place) {
    if (rows_left == 0 || failed) return false;
    Work& work = works[place];
    work.rows = std::min(rows_left, kStripRows);
    work.status = Read(layers, work);
    rows_left = work.status.ok() ? rows_left - work.rows : 0;
    return true;
  };
  const auto filter = [&](size_t place) {
    if (works[place].status.ok()) works[place].status = Filter(layers, works[place]);
  };
  const auto encode = [&](size_t place) {
    if (works[place].status.ok()) EncodePages(layers, layout, compression, works[place]);
  };
  const auto write = [&](size_t place) {
    const Work work = std::exchange(works[place], {});
    result.Update(work.status);
    for (const PageJob& page : work.pages) {
      if (result.ok()) result = writer.Add(tile, page.key, page.layer, page.packed);
    }
    failed = !result.ok();
    progress.Advance(uint64_t{work.rows} * layout.desc().width);
  };
  const std::array<PipelineStep, 3> steps = {{{.in_order = true, .run = filter},
                                              {.in_order = false, .run = encode},
                                              {.in_order = true, .run = write}}};
  RunPipeline(works.size(), read, steps);
  return result;
}

}  // namespace tessera::bake
