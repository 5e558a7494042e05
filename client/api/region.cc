#include "client/api/region.h"

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/format/limits.h"
#include "fmt/format.h"

namespace tessera {
namespace {

struct Range {
  int64_t first;
  int64_t end;
};

Status Check(const Region& region, const TextureLayout& layout) {
  if (!(region.u0 <= region.u1 && region.v0 <= region.v1))
    return InvalidArgumentError("a region needs u0 <= u1 and v0 <= v1");
  if (region.finest_mip < layout.mips()) return OkStatus();
  return OutOfRangeError(fmt::format("the texture has {}, so no mip {}",
                                     Counted(layout.mips(), "mip"), region.finest_mip));
}

// At least one texel, within the mip.
Range Texels(float from, float to, uint32_t size) {
  const auto first =
      static_cast<int64_t>(std::clamp<double>(std::floor(double{from} * size), 0, size - 1));
  return {first,
          static_cast<int64_t>(std::clamp<double>(std::ceil(double{to} * size), first + 1, size))};
}

Range Pages(Range texels, int64_t size, int64_t page_size) {
  return {std::max<int64_t>(texels.first, 0) / page_size,
          (std::min(texels.end, size) + page_size - 1) / page_size};
}

std::vector<Range> TouchedPages(Range texels, int64_t size, Wrap wrap, const TextureDesc& desc) {
  // One texel more than the border, for a coarser mip's filter.
  const Range reach{texels.first - desc.border - 1, texels.end + desc.border + 1};
  std::vector<Range> ranges = {Pages(reach, size, desc.page_size)};
  if (wrap == Wrap::kRepeat && reach.first < 0)
    ranges.push_back(Pages({reach.first + size, size}, size, desc.page_size));
  if (wrap == Wrap::kRepeat && reach.end > size)
    ranges.push_back(Pages({0, reach.end - size}, size, desc.page_size));
  return ranges;
}

}  // namespace

Result<std::vector<ShaderPage>> PagesOf(const Region& region, const TextureLayout& layout) {
  RETURN_IF_ERROR(Check(region, layout));
  std::vector<ShaderPage> pages;
  for (uint32_t mip = layout.mips(); mip-- > region.finest_mip;) {
    const TextureLayout::Level& level = layout.level(mip);
    const Range columns =
        Pages(Texels(region.u0, region.u1, level.width), level.width, layout.desc().page_size);
    const Range rows =
        Pages(Texels(region.v0, region.v1, level.height), level.height, layout.desc().page_size);
    if (pages.size() + (columns.end - columns.first) * (rows.end - rows.first) > kMaxPagesAtOnce) {
      return ResourceExhaustedError(
          fmt::format("a region has at most {} pages; this one has more from mip {} down",
                      kMaxPagesAtOnce, mip));
    }
    for (int64_t y = rows.first; y < rows.end; ++y) {
      for (int64_t x = columns.first; x < columns.end; ++x)
        pages.emplace_back(TextureIndex{region.texture.index}, mip, x, y);
    }
  }
  return pages;
}

Result<std::vector<PageRect>> PagesTouchedBy(const Region& region, const TextureLayout& layout) {
  RETURN_IF_ERROR(Check(region, layout));
  std::vector<PageRect> rects;
  const TextureDesc& desc = layout.desc();
  for (uint32_t mip = region.finest_mip; mip < layout.mips(); ++mip) {
    const TextureLayout::Level& level = layout.level(mip);
    for (const Range rows : TouchedPages(Texels(region.v0, region.v1, level.height), level.height,
                                         desc.wrap_v, desc)) {
      for (const Range columns : TouchedPages(Texels(region.u0, region.u1, level.width),
                                              level.width, desc.wrap_u, desc)) {
        rects.push_back({mip, static_cast<uint32_t>(columns.first),
                         static_cast<uint32_t>(rows.first), static_cast<uint32_t>(columns.end),
                         static_cast<uint32_t>(rows.end)});
      }
    }
  }
  return rects;
}

}  // namespace tessera
