#include "common/texels/pages/page_cutter.h"

#include <algorithm>
#include <cstring>

#include "common/format/format.h"
#include "common/texels/pages/edge_block.h"
#include "common/texels/pixel.h"

namespace tessera::texels {
namespace {

// A square of texels, `left` being the level's column of its first.
std::vector<std::byte> Gather(std::span<const SharedRow> rows, int64_t left, uint32_t width,
                              Wrap wrap, size_t texel_bytes) {
  const size_t size = rows.size();
  std::vector<std::byte> texels(size * size * texel_bytes);
  for (size_t x = 0, run = 0; x < size; x += run) {
    const uint32_t from = WrapCoordinate(left + x, width, wrap);
    run = 1;
    while (x + run < size && WrapCoordinate(left + x + run, width, wrap) == from + run) ++run;
    for (size_t y = 0; y < size; ++y) {
      std::memcpy(&texels[(y * size + x) * texel_bytes], &rows[y][from * texel_bytes],
                  run * texel_bytes);
    }
  }
  return texels;
}

// Each round reaches one texel further, and leaves one more ring at the rim unfinished.
void Bleed(TexelType type, size_t size, std::span<std::byte> texels) {
  PixelRow colors(size * size);  // Alpha is the weight that a colour has for its neighbours.
  TexelsToPixels(type, texels.data(), colors);
  const size_t clear = std::ranges::count_if(colors, [](Pixel pixel) { return pixel[3] <= 0; });
  if (clear == 0 || clear == colors.size()) return;
  for (Pixel& color : colors) color = WithAlpha(color * color[3], color[3]);

  std::vector<std::pair<size_t, Pixel>> filled;
  for (size_t rim = 1; rim <= kPageMargin; ++rim) {
    for (size_t y = rim; y < size - rim; ++y) {
      for (size_t at = y * size + rim; at < (y + 1) * size - rim; ++at) {
        if (colors[at][3] > 0) continue;
        Pixel sum = {};
        for (const size_t row : {at - size, at, at + size})
          sum += colors[row - 1] + colors[row] + colors[row + 1];
        if (sum[3] > 0) filled.emplace_back(at, sum / sum[3]);
      }
    }
    for (const auto& [at, color] : filled) {
      colors[at] = color;
      const Pixel hidden = WithAlpha(color, 0);
      PixelsToTexels({&hidden, 1}, type, &texels[at * TexelBytes(type)]);
    }
    filled.clear();
  }
}

// How four texels from `first` on lie on a level's grid of blocks.
struct BlockSpan {
  uint32_t block;
  uint32_t texels;  // How many of them are that block's own, in its order: 0 to 4.
};

BlockSpan SpanAt(int64_t first, uint32_t size, Wrap wrap) {
  const uint32_t start = WrapCoordinate(first, size, wrap);
  const uint32_t texels = std::min(4U, size - start);
  bool in_order = start % 4 == 0;
  for (uint32_t i = 1; i < texels; ++i)
    in_order = in_order && WrapCoordinate(first + i, size, wrap) == start + i;
  return {start / 4, in_order ? texels : 0};
}

}  // namespace

std::vector<std::byte> CutPage(const TextureLayout& layout, const PageRow& rows, uint32_t page_x,
                               const CutOptions& options) {
  const TextureDesc& desc = layout.desc();
  const TextureLayout::Level& level = layout.level(rows.mip);
  const Format format = options.format;
  const TexelType type = TexelTypeOf(format);
  const int64_t left = int64_t{page_x} * desc.page_size - desc.border;
  const int64_t top = int64_t{rows.y} * desc.page_size - desc.border;

  std::vector<std::byte> gathered =
      Gather(rows.rows, left - kPageMargin, level.width, desc.wrap_u, TexelBytes(type));
  if (options.bleed) Bleed(type, rows.rows.size(), gathered);
  const size_t texel_pitch = rows.rows.size() * TexelBytes(type);
  const std::byte* texels = &gathered[kPageMargin * (texel_pitch + TexelBytes(type))];

  std::vector<std::byte> page(ImageBytes(format, level.edge, level.edge));
  if (options.kept_blocks.empty()) {
    Encode(format, options.quality, texels, texel_pitch, level.edge, level.edge, page.data(),
           ImageBytes(format, level.edge, 1));
    return page;
  }

  const size_t block_bytes = InfoOf(format).block_bytes;
  const size_t kept_pitch = ImageBytes(format, level.width, 1);
  std::vector<BlockSpan> columns;
  for (uint32_t x = 0; x < level.edge; x += 4)
    columns.push_back(SpanAt(left + x, level.width, desc.wrap_u));
  std::byte* block = page.data();
  for (uint32_t y = 0; y < level.edge; y += 4) {
    const BlockSpan down = SpanAt(top + y, level.height, desc.wrap_v);
    for (uint32_t x = 0; x < level.edge; x += 4, block += block_bytes) {
      const BlockSpan across = columns[x / 4];
      const std::byte* wanted = texels + y * texel_pitch + x * TexelBytes(type);
      if (across.texels == 0 || down.texels == 0) {
        Encode(format, Quality::kHigh, wanted, texel_pitch, 4, 4, block, block_bytes);
        continue;
      }
      std::memcpy(block, &options.kept_blocks[down.block * kept_pitch + across.block * block_bytes],
                  block_bytes);
      if (across.texels < 4 || down.texels < 4)
        RepadEdgeBlock(format, across.texels, down.texels, wanted, texel_pitch, block);
    }
  }
  return page;
}

}  // namespace tessera::texels
