#include "common/texels/image_source.h"

#include <array>
#include <type_traits>

namespace tessera::texels {
namespace {

struct Half {
  explicit operator float() const { return HalfToFloat(bits); }
  uint16_t bits;
};

template <typename Sample, int kChannels>
void Expand(const std::byte* row, bool decode_srgb, std::span<Pixel> pixels) {
  constexpr int kGreen = kChannels < 3 ? 0 : 1;
  constexpr int kBlue = 2 * kGreen;
  constexpr float kOne = std::is_integral_v<Sample> ? (uint64_t{1} << 8 * sizeof(Sample)) - 1 : 1;
  const auto* in = reinterpret_cast<const Sample*>(row);
  const auto at = [&in](int channel) { return static_cast<float>(in[channel]); };
  const auto alpha = [&at] { return kChannels % 2 == 0 ? at(kChannels - 1) : kOne; };
  if constexpr (std::is_integral_v<Sample>) {
    if (decode_srgb || sizeof(Sample) == 1) {
      const float* value = sizeof(Sample) == 1 ? ByteTable(decode_srgb) : SrgbToLinearTable();
      for (Pixel& pixel : pixels) {
        pixel = Pixel{value[in[0]], value[in[kGreen]], value[in[kBlue]], alpha() / kOne};
        in += kChannels;
      }
      return;
    }
  }
  for (Pixel& pixel : pixels) {
    pixel = Pixel{at(0), at(kGreen), at(kBlue), alpha()} / kOne;
    in += kChannels;
  }
}

template <typename Sample>
constexpr std::array kExpanders = {Expand<Sample, 1>, Expand<Sample, 2>, Expand<Sample, 3>,
                                   Expand<Sample, 4>};

}  // namespace

void RowToPixels(const ImageInfo& info, const std::byte* row, bool decode_srgb,
                 std::span<Pixel> pixels) {
  static constexpr std::array kByType = {kExpanders<uint8_t>, kExpanders<uint16_t>,
                                         kExpanders<Half>, kExpanders<float>};
  kByType[static_cast<size_t>(info.type)][info.channels - 1](row, decode_srgb, pixels);
}

}  // namespace tessera::texels
