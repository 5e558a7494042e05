#include "tools/bake/inspect.h"

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "common/base/status.h"
#include "tools/bake/parallel.h"

namespace tessera::bake {
namespace {

constexpr uint64_t kEntriesAtOnce = 4096;

}  // namespace

Result<StorageFacts> MeasureStorage(const PageFileReader& file) {
  const PageFileHeader& header = file.header();
  StorageFacts facts{.pages = header.entry_count()};
  absl::flat_hash_set<uint64_t> offsets;
  std::vector<IndexEntry> entries;
  for (uint64_t first = 0; first < facts.pages; first += entries.size()) {
    entries.resize(std::min(kEntriesAtOnce, facts.pages - first));
    RETURN_IF_ERROR(file.ReadEntries(first, entries));
    for (const IndexEntry& entry : entries) {
      if (offsets.insert(entry.offset).second && entry.compression != 0) ++facts.compressed_pages;
    }
  }
  facts.stored_pages = offsets.size();
  for (const PageFileTile& tile : header.tiles()) {
    for (uint32_t mip = 0; mip < tile.layout.mips(); ++mip) {
      const TextureLayout::Level& level = tile.layout.level(mip);
      facts.texel_bytes += uint64_t{level.pages_x} * level.pages_y * tile.layout.PageBytes(mip);
    }
  }
  return facts;
}

Status Verify(const PageFileReader& file, Progress& progress) {
  const PageFileHeader& header = file.header();
  progress.Begin("verifying", header.entry_count());
  uint64_t bad = 0;
  Status first_failure;
  for (uint32_t tile = 0; tile < header.tiles().size(); ++tile) {
    const TextureLayout& layout = header.tiles()[tile].layout;
    const uint32_t udim = header.tiles()[tile].udim;
    const uint64_t count = uint64_t{layout.page_count()} * layout.layer_count();
    for (uint64_t first = 0; first < count; first += kEntriesAtOnce) {
      std::vector<Status> results(std::min(kEntriesAtOnce, count - first));
      ParallelFor(results.size(), [&](size_t i) {
        const PageKey page = layout.PageAt((first + i) / layout.layer_count());
        const uint32_t layer = (first + i) % layout.layer_count();
        std::vector<std::byte> texels(layout.ShapeOf(page.mip(), layer).bytes());
        if (const Status status = file.ReadPage(tile, page, layer, texels); !status.ok()) {
          results[i] =
              Annotate(status, absl::StrFormat("%slayer %d, mip %d, page (%d, %d)",
                                               udim == 0 ? "" : absl::StrFormat("tile %d, ", udim),
                                               layer, page.mip(), page.x(), page.y()));
        }
      });
      for (const Status& result : results) {
        bad += result.ok() ? 0 : 1;
        first_failure.Update(result);
      }
      progress.Advance(results.size());
    }
  }
  return Annotate(first_failure,
                  absl::StrFormat("%d of %d pages are bad; the first", bad, header.entry_count()));
}

}  // namespace tessera::bake
