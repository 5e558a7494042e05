#include "tests/fuzz/sample_page_file.h"

#include "common/format/page_file_writer.h"
#include "tests/fuzz/target.h"
#include "tests/support/must.h"

namespace tessera::fuzz {

void WriteSamplePageFile(const std::string& path, const TextureDesc& desc, uint32_t tile_count,
                         Compression compression) {
  const TextureLayout layout = test::Must(TextureLayout::Create(desc));
  std::vector<PageFileTile> tiles(tile_count, {.udim = 0, .layout = layout});
  for (uint32_t tile = 0; tile_count > 1 && tile < tile_count; ++tile)
    tiles[tile].udim = kFirstUdim + tile;
  PageFileWriter writer =
      test::Must(PageFileWriter::Create(path, test::Must(PageFileHeader::Create(tiles))));
  for (uint32_t tile = 0; tile < tile_count; ++tile) {
    for (uint32_t number = 0; number < layout.page_count(); ++number) {
      const PageKey page = layout.PageAt(number);
      for (uint32_t layer = 0; layer < layout.layer_count(); ++layer) {
        const uint32_t value = number % 4 == 3 ? 0 : writer.header().EntryNumber(tile, page, layer);
        const std::vector texels(layout.ShapeOf(page.mip(), layer).bytes(),
                                 static_cast<std::byte>(value));
        RequireOk(writer.Add(tile, page, layer, PackPage(texels, compression)));
      }
    }
  }
  RequireOk(writer.Finish());
}

}  // namespace tessera::fuzz
