// tessera-codec-bench: the encoders' quality and speed on one thread, beside stb_dxt.
#include <stb/stb_image.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "benchmarks/codec/yardstick.h"
#include "common/base/command_line.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/format/format.h"
#include "common/texels/codec.h"
#include "hwy/targets.h"

namespace tessera {
namespace {

using Bytes = std::vector<std::byte>;
using Half = _Float16;

struct Options {
  std::vector<std::string> images;
  std::string format = "bc7";
  std::string quality;
  std::string target;
  uint32_t runs = 5;
};

// Cropped to whole blocks.
struct Image {
  size_t width;
  size_t height;
  Bytes bytes;   // 8-bit RGBA, for the yardstick.
  Bytes texels;  // As the format takes them.
};

Result<Image> Load(const std::string& path, TexelType type) {
  int width = 0;
  int height = 0;
  using Pixels = std::unique_ptr<void, decltype(&stbi_image_free)>;
  const Pixels bytes(stbi_load(path.c_str(), &width, &height, nullptr, 4), stbi_image_free);
  const bool half = type == TexelType::kHalf;
  const Pixels floats(half ? stbi_loadf(path.c_str(), &width, &height, nullptr, 4) : nullptr,
                      stbi_image_free);
  if (!bytes || (half && !floats) || width < 4 || height < 4) {
    return InvalidArgumentError(
        absl::StrFormat("%s: %s", path, bytes ? "smaller than a block" : stbi_failure_reason()));
  }
  Image image = {width & ~size_t{3}, height & ~size_t{3}};
  image.bytes.resize(4 * image.width * image.height);
  image.texels.resize(image.bytes.size() * (half ? 2 : 1));
  for (size_t y = 0, to = 0; y < image.height; ++y) {
    for (size_t from = 4 * y * width; from < 4 * (y * width + image.width); ++from, ++to) {
      const std::byte value = image.bytes[to] = static_cast<const std::byte*>(bytes.get())[from];
      if (half) {
        const auto texel =
            static_cast<Half>(std::min(static_cast<const float*>(floats.get())[from], 65504.0F));
        std::memcpy(&image.texels[2 * to], &texel, 2);
      } else {
        image.texels[to] = type == TexelType::kSnorm8 ? value ^ std::byte{128} : value;
      }
    }
  }
  return image;
}

// Half floats are compared in stops.
double ValueAt(const Bytes& texels, size_t i, TexelType type) {
  if (type == TexelType::kUnorm8) return static_cast<uint8_t>(texels[i]);
  if (type == TexelType::kSnorm8) return std::max<int>(static_cast<int8_t>(texels[i]), -127);
  Half value;
  std::memcpy(&value, &texels[2 * i], 2);
  return std::log2(std::max(static_cast<double>(value), 0x1p-14));
}

// The PSNR of the colour channels that the format has, and of alpha if it changed.
std::string DescribeError(const Image& image, Format format, const Bytes& blocks) {
  Bytes decoded(image.texels.size());
  Decode(format, blocks.data(), ImageBytes(format, image.width, 1), image.width, image.height,
         decoded.data(), decoded.size() / image.height);
  const TexelType type = TexelTypeOf(format);
  const size_t count = image.width * image.height;
  const std::string_view name = InfoOf(format).name;
  const size_t colors = name.starts_with("bc4") ? 1 : name.starts_with("bc5") ? 2 : 3;
  double color = 0;
  double alpha = 0;
  for (size_t i = 0; i < 4 * count; ++i) {
    const double miss = ValueAt(decoded, i, type) - ValueAt(image.texels, i, type);
    if (i % 4 < colors) color += miss * miss / (count * colors);
    if (i % 4 == 3 && colors == 3) alpha += miss * miss / count;
  }
  if (type == TexelType::kHalf) return absl::StrFormat("%.4f stops RMS", std::sqrt(color));
  const auto decibels = [](double error) { return 10 * std::log10(255 * 255 / error); };
  return absl::StrFormat("%.2f dB", decibels(color)) +
         (alpha > 0 ? absl::StrFormat(", alpha %.2f dB", decibels(alpha)) : "");
}

template <typename Work>
double ThreadSeconds(Work work) {
  timespec start;
  timespec end;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  work();
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
  return (end.tv_sec - start.tv_sec) + 1e-9 * (end.tv_nsec - start.tv_nsec);
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Runs the two encoders by turns, so that both meet the same disturbances.
std::string Measure(const Image& image, Format format, Quality quality, uint32_t runs) {
  Bytes blocks(ImageBytes(format, image.width, image.height));
  Bytes their_blocks(ImageBytes(Format::kBc1, image.width, image.height));
  const double megapixels = 1e-6 * image.width * image.height;
  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> ratios;
  for (uint32_t run = 0; run < runs; ++run) {
    theirs.push_back(megapixels / ThreadSeconds([&] {
                       EncodeWithStbDxt(image.bytes.data(), image.width, image.height,
                                        their_blocks.data());
                     }));
    ours.push_back(megapixels / ThreadSeconds([&] {
                     Encode(format, quality, image.texels.data(),
                            image.texels.size() / image.height, image.width, image.height,
                            blocks.data(), ImageBytes(format, image.width, 1));
                   }));
    ratios.push_back(ours.back() / theirs.back());
  }
  const bool comparable = format == Format::kBc1;
  return absl::StrFormat(
      "%8.1f %8.1f %6.2f  %s%s", Median(ours), Median(theirs), Median(ratios),
      DescribeError(image, format, blocks),
      comparable ? " (stb_dxt " + DescribeError(image, format, their_blocks) + ")" : "");
}

Status Run(const Options& options, const std::vector<int64_t>& targets) {
  const Format format = *FormatNamed(options.format);
  absl::PrintF("%-28s %-7s %-8s %8s %8s %6s  %s\n", "image", "target", "quality", "Mpixel/s",
               "stb_dxt", "ratio", "error");
  for (const std::string& path : options.images) {
    ASSIGN_OR_RETURN(const Image image, Load(path, TexelTypeOf(format)));
    const std::string name = Printable(std::filesystem::path(path).stem().string());
    for (const Quality quality : {Quality::kDefault, Quality::kHigh}) {
      const char* quality_name = quality == Quality::kHigh ? "high" : "default";
      if (!options.quality.empty() && options.quality != quality_name) continue;
      for (const int64_t target : targets) {
        const char* target_name = hwy::TargetName(target);
        // Plain C++ is slow, so it runs only on request or for want of anything else.
        const bool unasked = target == HWY_BASELINE_SCALAR && targets.size() > 1;
        if (options.target.empty() ? unasked : options.target != target_name) continue;
        hwy::SetSupportedTargetsForTest(target);
        absl::PrintF("%-28.28s %-7s %-8s %s\n", name, target_name, quality_name,
                     Measure(image, format, quality, options.runs));
      }
    }
  }
  return OkStatus();
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::vector<std::string> target_names(targets.size());
  std::ranges::transform(targets, target_names.begin(), hwy::TargetName);
  std::vector<std::string> format_names;
  for (const tessera::FormatInfo& info : tessera::AllFormats()) {
    if (info.block_edge == 4 && !info.srgb) format_names.emplace_back(info.name);
  }

  tessera::Options options;
  tessera::CommandLine command_line("tessera-codec-bench",
                                    "Measures the block encoders on one thread, beside stb_dxt.");
  const tessera::Command root = command_line.root();
  root.Add("IMAGE", options.images, "PNG, JPEG, TGA or Radiance HDR files").Required();
  root.Add("--format", options.format, "The format to encode").OneOf(format_names);
  root.Add("--quality", options.quality, "Only this quality").OneOf({"default", "high"});
  root.Add("--target", options.target, "Only this instruction set").OneOf(target_names);
  root.Add("--runs", options.runs, "Runs to take the median of").Range(1, 1000);
  return command_line.Run(argc, argv, [&] { return tessera::Run(options, targets); });
}
