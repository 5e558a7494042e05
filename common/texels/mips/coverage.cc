#include "common/texels/mips/coverage.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>

#include "common/base/status.h"

namespace tessera::texels {
namespace {

constexpr uint32_t kBins = 1 << 15;
constexpr float kJitter = 1.0F / 64;
// No alpha is left this near the cutoff, where block compression could push it across.
constexpr float kGap = 0.04F;

// In a regular pattern such as a fence, many texels have the same alpha, and only some of them
// should pass. A little low-discrepancy noise puts them in an order.
uint32_t BinOf(float alpha, uint32_t x, uint32_t y) {
  const float noise = (x * 0xc13fa9a9U + y * 0x91e10da5U) * 0x1p-32F;
  return std::min<uint32_t>(std::clamp(alpha, 0.0F, 1.0F) * (1 - kJitter * noise) * kBins,
                            kBins - 1);
}

// Of the bins from which on the count is nearest to `wanted`, the one nearest to the cutoff.
uint32_t FirstPassingBin(std::span<const uint64_t> histogram, double wanted, float cutoff) {
  uint32_t best = 0;
  std::pair<double, float> least_miss = {HUGE_VAL, 0};
  uint64_t passing = 0;
  for (uint32_t bin = kBins - 1; bin > 0; --bin) {
    passing += histogram[bin];
    const std::pair miss = {std::abs(passing - wanted), std::abs(bin - cutoff * kBins)};
    if (bin < (1 - kJitter) * kBins && miss < least_miss) {
      least_miss = miss;
      best = bin;
    }
  }
  return best;
}

}  // namespace

Result<Coverage> Coverage::Measure(MipChain chain, const TextureDesc& desc, const LayerPlan& plan,
                                   OnProgress on_progress) {
  Coverage coverage(plan);
  const float cutoff = coverage.cutoff_;
  const int channel = coverage.channel_;
  std::mutex mutex;
  uint64_t passing_at_top = 0;
  std::vector<std::array<uint64_t, kBins>> histograms(chain.levels());
  const auto count = [&](const MipChain::Row& row) {
    if (row.mip == 0) {
      const auto passing =
          std::ranges::count_if(row.pixels, [&](Pixel p) { return p[channel] >= cutoff; });
      const std::lock_guard lock(mutex);
      passing_at_top += passing;
      return;
    }
    std::vector<uint16_t> bins(row.pixels.size());
    for (uint32_t x = 0; x < bins.size(); ++x) bins[x] = BinOf(row.pixels[x][channel], x, row.y);
    const std::lock_guard lock(mutex);
    for (const uint16_t bin : bins) ++histograms[row.mip][bin];
  };
  for (uint32_t top = 0; top < desc.height;) {
    ASSIGN_OR_RETURN(const MipChain::Strip strip, chain.ReadStrip());
    RETURN_IF_ERROR(chain.Advance(strip, count));
    on_progress(uint64_t{desc.width} * (strip.end - top));
    top = strip.end;
  }

  const double share = static_cast<double>(passing_at_top) / desc.width / desc.height;
  for (uint32_t mip = 0; mip < chain.levels(); ++mip) {
    const double wanted = share * MipSize(desc.width, mip) * MipSize(desc.height, mip);
    coverage.first_passing_bin_.push_back(FirstPassingBin(histograms[mip], wanted, cutoff));
  }
  return coverage;
}

void Coverage::Restore(uint32_t mip, uint32_t y, std::span<Pixel> pixels) const {
  if (mip == 0) return;
  const uint32_t first_passing = first_passing_bin_[mip];
  const float split = static_cast<float>(first_passing) / kBins;
  for (uint32_t x = 0; x < pixels.size(); ++x) {
    const float alpha = pixels[x][channel_];
    const float restored =
        BinOf(alpha, x, y) >= first_passing
            ? std::max(1 - (1 - alpha) * (1 - cutoff_) / (1 - split), cutoff_ + kGap)
            : std::min(alpha * cutoff_ / split, cutoff_ - kGap);
    pixels[x] = channel_ == 3 ? WithAlpha(pixels[x], restored)
                              : WithAlpha(Pixel{} + restored, pixels[x][3]);
  }
}

}  // namespace tessera::texels
