#include "tools/bake/mips/mip_chain.h"

#include <array>
#include <cmath>

#include "common/base/status.h"
#include "common/format/texture_layout.h"
#include "tools/bake/parallel.h"

namespace tessera::bake {
namespace {

// The shares of texels 2i, 2i + 1 and 2i + 2, among an odd number, in texel i of the next level.
std::array<float, 3> OddWeights(uint32_t i, uint32_t size) {
  const uint32_t half = size / 2;
  const float unit = 1.0F / size;
  return {(half - i) * unit, half * unit, (i + 1) * unit};
}

PixelRow Narrow(std::span<const Pixel> row) {
  if (row.size() == 1) return {row[0]};
  PixelRow out(row.size() / 2);
  if (row.size() % 2 == 0) {
    for (size_t x = 0; x < out.size(); ++x) out[x] = (row[2 * x] + row[2 * x + 1]) * 0.5F;
    return out;
  }
  for (size_t x = 0; x < out.size(); ++x) {
    const auto [a, b, c] = OddWeights(x, row.size());
    out[x] = row[2 * x] * a + row[2 * x + 1] * b + row[2 * x + 2] * c;
  }
  return out;
}

// Row y of the next level, from rows 2y onwards of a level of this height.
void Flatten(const std::deque<PixelRow>::const_iterator& rows, uint32_t y, uint32_t height,
             std::span<Pixel> out) {
  const Pixel* first = rows[0].data();
  const Pixel* second = rows[height == 1 ? 0 : 1].data();
  if (height == 1 || height % 2 == 0) {
    for (size_t x = 0; x < out.size(); ++x) out[x] = (first[x] + second[x]) * 0.5F;
    return;
  }
  const Pixel* third = rows[2].data();
  const auto [a, b, c] = OddWeights(y, height);
  for (size_t x = 0; x < out.size(); ++x) out[x] = first[x] * a + second[x] * b + third[x] * c;
}

struct BilinearTap {
  uint32_t first;
  uint32_t second;
  float share_of_second;
};

BilinearTap TapFor(uint32_t i, uint32_t size, uint32_t source_size, Wrap wrap) {
  if (size == source_size) return {i, i, 0};
  const double place = (i + 0.5) * source_size / size - 0.5;
  const int64_t before = std::floor(place);
  return {WrapCoordinate(before, source_size, wrap), WrapCoordinate(before + 1, source_size, wrap),
          static_cast<float>(place - before)};
}

Pixel Mix(Pixel a, Pixel b, float share_of_b) { return a + (b - a) * share_of_b; }

}  // namespace

MipChain::MipChain(ImageSource& source, const PixelConverter& converter, const TextureDesc& desc)
    : source_(source), converter_(converter), wrap_u_(desc.wrap_u), wrap_v_(desc.wrap_v) {
  const ImageInfo& info = source.info();
  own_levels_ = info.width == desc.width && info.height == desc.height ? info.levels : 0;
  for (uint32_t mip = 0; mip < WholeMipCount(desc.width, desc.height); ++mip)
    levels_.push_back({MipSize(desc.width, mip), MipSize(desc.height, mip)});
}

uint32_t MipChain::RowsFinished(uint32_t mip, uint32_t end) const {
  for (uint32_t above = 0; above < mip && end > 0; ++above) {
    const uint32_t height = levels_[above].height;
    end = end == height ? levels_[above + 1].height : (end - height % 2) / 2;
  }
  return end;
}

Result<MipChain::Strip> MipChain::ReadStrip() {
  const ImageInfo& info = source_.info();
  Strip strip{.end = std::min(last_read_.end + kStripRows, levels_[0].height)};
  for (uint32_t y = last_read_.end; y < strip.end; ++y) {
    const BilinearTap tap = TapFor(y, levels_[0].height, info.height, wrap_v_);
    for (const uint32_t needed : {tap.first, tap.second}) {
      SharedRow& row = strip.rows[needed];
      // Stepping back would make a PNG or JPEG reader start again from the top.
      if (const auto known = last_read_.rows.find(needed); known != last_read_.rows.end())
        row = known->second;
    }
  }
  const size_t row_bytes = info.RowBytes(0);
  for (auto run = strip.rows.begin(); run != strip.rows.end();) {
    uint32_t count = 0;
    for (auto row = run;
         row != strip.rows.end() && !row->second && row->first == run->first + count; ++row)
      ++count;
    if (count == 0) {
      ++run;
      continue;
    }
    const std::shared_ptr<std::byte[]> bytes(new std::byte[count * row_bytes]);
    RETURN_IF_ERROR(source_.Read(0, run->first, {bytes.get(), count * row_bytes}));
    for (size_t i = 0; i < count; ++i, ++run) run->second = SharedRow(bytes, &bytes[i * row_bytes]);
  }
  last_read_ = strip;
  return strip;
}

Status MipChain::Advance(const Strip& strip, Sink sink) {
  for (uint32_t mip = 0; mip < levels(); ++mip) RETURN_IF_ERROR(AdvanceLevel(mip, strip, sink));
  return OkStatus();
}

Status MipChain::AdvanceLevel(uint32_t mip, const Strip& strip, Sink sink) {
  Level& level = levels_[mip];
  const uint32_t count = RowsFinished(mip, strip.end) - level.finished;
  if (count == 0) return OkStatus();
  const bool own = mip < own_levels_;
  const bool feeds_next = mip + 1 >= own_levels_ && mip + 1 < levels();

  const size_t row_bytes = source_.info().RowBytes(mip);
  std::vector<std::byte> own_rows(own && mip > 0 ? count * row_bytes : 0);
  if (!own_rows.empty()) RETURN_IF_ERROR(source_.Read(mip, level.finished, own_rows));
  const size_t waiting = level.narrowed.size();
  if (feeds_next) level.narrowed.resize(waiting + count);

  ParallelFor(count, [&](size_t i) {
    PixelRow pixels(own && !feeds_next ? 0 : level.width);
    Row row{mip, static_cast<uint32_t>(level.finished + i), nullptr, pixels};
    if (own) {
      row.own = mip == 0 ? strip.rows.at(row.y).get() : &own_rows[i * row_bytes];
      converter_.SourceToFilterable(row.own, pixels);
    } else if (mip == 0) {
      Magnify(strip, row.y, pixels);
    } else {
      const Level& above = levels_[mip - 1];
      Flatten(above.narrowed.begin() + 2 * i, row.y, above.height, pixels);
    }
    if (feeds_next) level.narrowed[waiting + i] = Narrow(pixels);
    sink(row);
  });
  level.finished += count;
  if (!own && mip > 0) {
    std::deque<PixelRow>& used = levels_[mip - 1].narrowed;
    used.erase(used.begin(), used.begin() + std::min<size_t>(used.size(), 2 * count));
  }
  return OkStatus();
}

void MipChain::Magnify(const Strip& strip, uint32_t y, std::span<Pixel> pixels) const {
  const ImageInfo& info = source_.info();
  const BilinearTap down = TapFor(y, levels_[0].height, info.height, wrap_v_);
  PixelRow upper(info.width);
  PixelRow lower(info.width);
  converter_.SourceToFilterable(strip.rows.at(down.first).get(), upper);
  converter_.SourceToFilterable(strip.rows.at(down.second).get(), lower);
  for (size_t x = 0; x < upper.size(); ++x)
    upper[x] = Mix(upper[x], lower[x], down.share_of_second);
  for (size_t x = 0; x < pixels.size(); ++x) {
    const BilinearTap across = TapFor(x, pixels.size(), info.width, wrap_u_);
    pixels[x] = Mix(upper[across.first], upper[across.second], across.share_of_second);
  }
}

}  // namespace tessera::bake
