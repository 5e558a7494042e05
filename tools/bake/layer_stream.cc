#include "tools/bake/layer_stream.h"

#include "common/base/status.h"
#include "tools/bake/pages/page_cutter.h"

namespace tessera::bake {

LayerStream::LayerStream(std::string path, std::unique_ptr<ImageSource> source, LayerPlan plan,
                         const TextureLayout& layout, Quality quality)
    : path_(std::move(path)),
      source_(std::move(source)),
      plan_(std::move(plan)),
      layout_(layout),
      quality_(quality),
      converter_(plan_, source_->info()),
      chain_(*source_, converter_, layout.desc()) {
  if (!source_->Blocks(0).empty() && converter_.keeps_values() &&
      WithSrgb(*source_->info().format, false) == WithSrgb(plan_.format, false))
    kept_levels_ = std::min(chain_.own_levels(), layout.mips());
  for (uint32_t mip = 0; mip < layout.mips(); ++mip) windows_.emplace_back(layout, mip);
}

bool LayerStream::needs_coverage() const {
  return plan_.alpha == AlphaMode::kCutout && chain_.own_levels() <= 1 && layout_.mips() > 1;
}

Status LayerStream::MeasureCoverage(Progress& progress) {
  Result<Coverage> coverage = Coverage::Measure(MipChain(*source_, converter_, layout_.desc()),
                                                layout_.desc(), plan_.alpha_cutoff, progress);
  RETURN_IF_ERROR(Annotate(coverage.status(), path_));
  coverage_ = *std::move(coverage);
  return OkStatus();
}

Result<MipChain::Strip> LayerStream::ReadStrip() {
  Result<MipChain::Strip> strip = chain_.ReadStrip();
  RETURN_IF_ERROR(Annotate(strip.status(), path_));
  return strip;
}

Result<std::vector<PageRow>> LayerStream::Advance(const MipChain::Strip& strip) {
  std::vector<uint32_t> first_row;
  std::vector<std::vector<SharedRow>> texels;
  for (uint32_t mip = 0; mip < layout_.mips(); ++mip) {
    first_row.push_back(chain_.RowsFinished(mip, rows_done_));
    texels.emplace_back(chain_.RowsFinished(mip, strip.end) - first_row.back());
  }
  rows_done_ = strip.end;
  const auto take = [&](const MipChain::Row& row) {
    const SharedRow stored = ToTexels(row);
    if (row.mip + 1 == chain_.levels()) SampleTexels(plan_.format, stored.get(), {&mean_, 1});
    if (row.mip < layout_.mips()) texels[row.mip][row.y - first_row[row.mip]] = stored;
  };
  RETURN_IF_ERROR(Annotate(chain_.Advance(strip, take), path_));

  std::vector<PageRow> complete;
  for (uint32_t mip = 0; mip < layout_.mips(); ++mip) {
    for (SharedRow& row : texels[mip]) windows_[mip].Add(std::move(row), complete);
  }
  return complete;
}

SharedRow LayerStream::ToTexels(const MipChain::Row& row) const {
  const uint32_t width = MipSize(layout_.desc().width, row.mip);
  std::shared_ptr<std::byte[]> texels(new std::byte[width * TexelBytes(TexelTypeOf(plan_.format))]);
  if (row.own != nullptr) {
    converter_.SourceToTexels(row.own, width, texels.get());
  } else {
    converter_.Resolve(row.pixels);
    if (coverage_) coverage_->Restore(row.mip, row.y, row.pixels);
    converter_.ResolvedToTexels(row.pixels, texels.get());
  }
  return texels;
}

std::vector<std::byte> LayerStream::EncodePage(const PageRow& rows, uint32_t page_x) const {
  // The source's own levels keep their hidden colours, unless premultiplying wiped those out.
  const bool made_here = rows.mip >= chain_.own_levels() || plan_.premultiplied;
  CutOptions options{plan_.format, quality_, plan_.alpha_is_opacity() && made_here};
  if (rows.mip < kept_levels_) options.kept_blocks = source_->Blocks(rows.mip);
  return CutPage(layout_, rows, page_x, options);
}

}  // namespace tessera::bake
