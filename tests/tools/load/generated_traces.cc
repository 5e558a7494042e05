#include "tests/tools/load/generated_traces.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>

namespace tessera::test {
namespace {

using Pages = std::vector<PageKey>;

// Lengths are in pages of mip 0.
constexpr uint32_t kGroundMips = 10;
constexpr uint32_t kGround = 1 << (kGroundMips - 1);
constexpr double kCentre = kGround / 2.0;

struct Pose {
  double x = kCentre;
  double y = kCentre;
  double yaw = 0;
  double height = 6;
  double pitch = 0.5;
};

// Casts a grid of rays at a ground of square textures that have `mips` levels each.
Pages SeenFrom(const Pose& pose, uint32_t mips = kGroundMips) {
  constexpr int kColumns = 64;
  constexpr int kRows = 48;
  const uint32_t tile = 1 << (mips - 1);
  const double cos_yaw = std::cos(pose.yaw);
  const double sin_yaw = std::sin(pose.yaw);
  Pages pages;
  for (int row = 0; row < kRows; ++row) {
    const double down = 0.8 * (row + 0.5) / kRows - 0.4;
    const double fall = std::sin(pose.pitch) + down * std::cos(pose.pitch);
    const double distance = pose.height / fall;
    const double ahead = distance * (std::cos(pose.pitch) - down * std::sin(pose.pitch));
    const uint32_t mip =
        std::clamp<int>(std::ilogb(0.09 * distance / std::sqrt(fall)), 0, mips - 1);
    for (int column = 0; column < kColumns; ++column) {
      const double aside = distance * (1.4 * (column + 0.5) / kColumns - 0.7);
      const double ground_x = pose.x + ahead * cos_yaw - aside * sin_yaw;
      const double ground_y = pose.y + ahead * sin_yaw + aside * cos_yaw;
      if (std::min(ground_x, ground_y) < 0 || std::max(ground_x, ground_y) >= kGround) continue;
      const uint32_t x = ground_x;
      const uint32_t y = ground_y;
      const PageKey page(y / tile * (kGround / tile) + x / tile, mip, x % tile >> mip,
                         y % tile >> mip);
      if (pages.empty() || page != pages.back()) pages.push_back(page);
    }
  }
  return pages;
}

Pose OnFigureOfEight(uint32_t frame) {
  const double angle = (frame + 25 * std::sin(frame / 170.0)) / 55;
  return {kCentre + 45 * std::sin(angle), kCentre + 20 * std::sin(2 * angle),
          std::atan2(40 * std::cos(2 * angle), 45 * std::cos(angle))};
}

// What each client sees in each frame, asked for in order.
class Views {
 public:
  explicit Views(const std::string& pattern) {
    using View = std::function<Pages(uint32_t)>;
    const View eight = [](uint32_t frame) { return SeenFrom(OnFigureOfEight(frame)); };
    const View walk = Walker(0.15, 0.01);
    clients =
        std::map<std::string, std::vector<View>>{
            {"eight", {eight}},
            {"layers", {eight}},
            {"tiles", {[](uint32_t frame) { return SeenFrom(OnFigureOfEight(frame), kTileMips); }}},
            {"walk", {walk}},
            {"fly", {Walker(0.5, 0.004)}},
            {"crowd", {walk, Walker(0.1, 0.01), Walker(0.2, 0.005), eight}},
            {"out_and_back", {[](uint32_t frame) {
               const double angle = frame / 60.0;
               return SeenFrom({kCentre + 50 * std::sin(angle), kCentre + 2 * std::cos(angle),
                                1.57 * (1 - std::tanh(6 * std::cos(angle)))});
             }}},
            {"zoom", {[](uint32_t frame) {
               return SeenFrom({kCentre + 30 * std::sin(frame / 130.0),
                                kCentre + 20 * std::cos(frame / 210.0), 0,
                                22 * std::exp(1.1 * std::sin(frame / 23.0)), 1.4});
             }}},
            {"phases", {[walk](uint32_t frame) {
               return frame / 600 % 2 == 1 ? walk(frame) : SeenFrom({100, 120, frame * 0.07});
             }}},
            {"loop",
             {Numbered(200, [](uint32_t frame, uint32_t i) { return (frame * 40 + i) % 6000; })}},
            {"zipf",
             {Numbered(80, [this](uint32_t, uint32_t) { return std::pow(30000, Random()); })}},
            {"uniform", {Numbered(50, [this](uint32_t, uint32_t) { return 8000 * Random(); })}},
            {"scan",
             {Numbered(30, [this](uint32_t, uint32_t) { return 2000 * Random(); }),
              Numbered(30, [](uint32_t frame, uint32_t i) { return 2000 + frame * 30 + i; })}},
        }
            .at(pattern);
  }

  static constexpr uint32_t kTileMips = 4;
  std::vector<std::function<Pages(uint32_t)>> clients;

 private:
  double Random() { return random_() / 4294967296.0; }

  std::function<Pages(uint32_t)> Walker(double speed, double restlessness) {
    return [=, this, pose = Pose{.yaw = 6 * Random()}, turn = 0.0](uint32_t) mutable {
      turn = 0.96 * turn + restlessness * (Random() - Random()) * 2.5;
      pose.yaw += turn;
      pose.x = std::clamp(pose.x + speed * std::cos(pose.yaw), 60.0, 450.0);
      pose.y = std::clamp(pose.y + speed * std::sin(pose.yaw), 60.0, 450.0);
      return SeenFrom(pose);
    };
  }

  static std::function<Pages(uint32_t)> Numbered(
      uint32_t count, const std::function<double(uint32_t, uint32_t)>& number_of) {
    return [=](uint32_t frame) {
      Pages pages;
      for (uint32_t i = 0; i < count; ++i) {
        const uint32_t number = number_of(frame, i);
        pages.emplace_back(0, 0, number % kGround, number / kGround);
      }
      return pages;
    };
  }

  std::mt19937 random_;
};

std::vector<TextureLayout> Ground(const std::string& pattern) {
  const uint32_t mips = pattern == "tiles" ? Views::kTileMips : kGroundMips;
  const uint32_t tile = 1 << (mips - 1);
  // Tiles have whole chains, and so tails in small slots.
  TextureDesc desc{.width = tile * 128,
                   .height = tile * 128,
                   .mips = pattern == "tiles" ? 0 : mips,
                   .layers = {{.format = Format::kBc7}}};
  if (pattern == "layers") desc.layers.insert(desc.layers.end(), {{Format::kBc5}, {Format::kBc7}});
  std::vector textures(kGround / tile * kGround / tile, *TextureLayout::Create(desc));
  return textures;
}

}  // namespace

Trace GenerateTrace(const std::string& pattern, uint32_t frames) {
  Views views(pattern);
  Trace trace{.textures = Ground(pattern),
              .client_count = static_cast<uint32_t>(views.clients.size())};
  std::vector<Pages> earlier(trace.client_count);
  for (uint32_t frame = 0; frame < frames; ++frame) {
    for (uint32_t client = 0; client < trace.client_count; ++client) {
      Pages now = views.clients[client](frame);
      std::ranges::sort(now);
      now.erase(std::unique(now.begin(), now.end()), now.end());
      Pages changed;
      std::ranges::set_symmetric_difference(now, earlier[client], std::back_inserter(changed));
      TraceStep& step = trace.steps.emplace_back(TraceStep{frame, client});
      for (const PageKey page : changed)
        step.events.push_back({page, std::ranges::binary_search(now, page)});
      earlier[client] = std::move(now);
    }
  }
  return trace;
}

}  // namespace tessera::test
