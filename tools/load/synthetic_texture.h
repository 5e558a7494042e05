#ifndef TESSERA_TOOLS_LOAD_SYNTHETIC_TEXTURE_H_
#define TESSERA_TOOLS_LOAD_SYNTHETIC_TEXTURE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/format/page_file.h"
#include "common/format/texture_layout.h"
#include "tessera/tessera.h"

namespace tessera {

// A texture in any format whose every texel follows from a seed and its page's address, so that a
// sample can be judged without the daemon's word. No two pages are alike, and one costs little more
// than a memcpy: each of its rows of 4 x 4 cells is a piece of one long strip of random colours,
// from a place that a hash picks. Borders are such cells too, not copies of the neighbours.
//
// Copies are cheap, and every method may run on any thread.
class SyntheticTexture {
 public:
  using Color = std::array<float, 4>;
  struct Point {
    float u;
    float v;
  };

  // Replaces the layers' fallbacks by a colour that no page has.
  static Result<SyntheticTexture> Create(TextureDesc desc, uint64_t seed);
  // The same shape with other pages.
  SyntheticTexture WithSeed(uint64_t seed) const;

  const TextureLayout& layout() const { return shared_->layout; }

  // `into` has layout().ShapeOf(page.mip(), layer).bytes() bytes.
  void FillPage(PageKey page, uint32_t layer, std::span<std::byte> into) const;
  // Pages lie in the file in the order of their numbers. Those that `is_used` rejects are zeros,
  // and take no room.
  Status Write(const std::string& path, Compression compression = Compression::kNone,
               const std::function<bool(PageKey)>& is_used = nullptr) const;
  // For Client::CreateTexture(layout().desc(), ...).
  PageProducer Producer() const;

  // The centre of one of a page's texels, which `choice` picks.
  Point PointIn(PageKey page, uint64_t choice) const;
  // Judges a sample that asked for `wanted_mip`. Returns the mip that it shows, that one or a
  // coarser, or layout().mips() for the fallback. Anything else is a wrong texel.
  std::optional<uint32_t> MipOf(const Color& color, uint32_t layer, Point at,
                                uint32_t wanted_mip) const;

 private:
  // Four texels high.
  struct Strip {
    std::vector<std::byte> stored;
    std::vector<Color> colors;  // What a shader reads from each texel.
  };
  struct Shared {
    TextureLayout layout;
    std::vector<const Strip*> strips;  // By layer.
  };

  SyntheticTexture(std::shared_ptr<const Shared> shared, uint64_t seed)
      : shared_(std::move(shared)), seed_(seed) {}
  static Strip MakeStrip(Format format);
  static const Strip& StripOf(Format format);
  uint64_t PageSeed(PageKey page, uint32_t layer) const;
  Color Filtered(uint32_t layer, Point at, uint32_t mip) const;

  std::shared_ptr<const Shared> shared_;
  uint64_t seed_;
};

// Scatters the bits of a number (SplitMix64's last step).
constexpr uint64_t Scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

}  // namespace tessera

#endif  // TESSERA_TOOLS_LOAD_SYNTHETIC_TEXTURE_H_
