#include "tools/load/run/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/load/synthetic_texture.h"

namespace tessera::load {
namespace {

constexpr std::array kNames = {"locality", "loop",  "fly-through", "teleport",
                               "random",   "flood", "still"};
constexpr uint64_t kLargestFlood = 1 << 16;

void SortAndDeduplicate(std::vector<PageKey>& pages, size_t from = 0) {
  std::sort(pages.begin() + from, pages.end());
  pages.erase(std::unique(pages.begin() + from, pages.end()), pages.end());
}

// A window on a scene that wraps around. It sees the pages of one mip, with all their ancestors.
class PatternView {
 public:
  PatternView(const TextureLayout& layout, const CameraOptions& options)
      : layout_(layout),
        options_(options),
        columns_(uint64_t{layout.level(0).pages_x} * options.textures),
        rows_(layout.level(0).pages_y) {
    const uint64_t finest_pages = options.pattern == Pattern::kFlood
                                      ? std::min(columns_ * rows_ / 2, kLargestFlood)
                                      : options.view_pages * 3 / 4;
    height_ = std::clamp<uint64_t>(std::sqrt(finest_pages), 1, rows_);
    width_ = std::clamp<uint64_t>(finest_pages / height_, 1, columns_);
  }

  const std::vector<PageKey>& operator()(uint64_t frame) {
    if (options_.pattern == Pattern::kRandom) {
      Scatter(frame);
    } else if (const Place place = PlaceAt(frame); std::exchange(place_, place) != place) {
      Look(place);
    }
    return view_;
  }

 private:
  struct Place {
    uint64_t x;  // In pages of mip 0.
    uint64_t y;
    uint32_t mip;
    bool operator==(const Place&) const = default;
  };

  // From 0 to 1.
  double Random(uint64_t number) const { return Scramble(options_.seed + number) * 0x1p-64; }

  // Glides from one random stop to the next. Stops near 0 are the likeliest.
  double Wander(double time, uint64_t axis) const {
    const auto stop = [&](uint64_t number) { return std::pow(Random(2 * number + axis + 3), 2); };
    const auto passed = static_cast<uint64_t>(time);
    return std::lerp(stop(passed), stop(passed + 1), time - passed);
  }

  Place PlaceAt(uint64_t frame) const {
    const double time = static_cast<double>(frame) / options_.period;
    const double angle = 2 * std::numbers::pi * (time + Random(2));
    double x = Random(0) * columns_;
    double y = Random(1) * rows_;
    uint32_t mip = 0;
    switch (options_.pattern) {
      case Pattern::kLocality:
        x += 4 * width_ * Wander(time, 0);
        y += 4 * height_ * Wander(time, 1);
        break;
      case Pattern::kLoop:
        x += 1.5 * width_ * (1 + std::cos(angle));
        y += 1.5 * height_ * (1 + std::sin(angle));
        break;
      case Pattern::kFlyThrough:
        x += 4 * width_ * time;
        y += std::numbers::sqrt2 * height_ * time;
        mip = std::sin(angle) > 0.5 && layout_.mips() > 1 ? 1 : 0;
        break;
      case Pattern::kTeleport:
        // Roberts' R2 sequence, in which each point lies far from those just before it.
        x += 0.7548776662 * columns_ * std::floor(time);
        y += 0.5698402910 * rows_ * std::floor(time);
        break;
      case Pattern::kFlood:
        x += frame * std::max(1.0, width_ / 16.0);
        y += frame;
        break;
      default:
        break;
    }
    return {static_cast<uint64_t>(x) % columns_, static_cast<uint64_t>(y) % rows_, mip};
  }

  void Look(Place place) {
    const TextureLayout::Level& level = layout_.level(place.mip);
    view_.clear();
    for (uint64_t row = 0; row < height_; ++row) {
      for (uint64_t column = 0; column < width_; ++column) {
        const uint64_t x = (place.x >> place.mip) + column;
        view_.emplace_back(x / level.pages_x % options_.textures, place.mip, x % level.pages_x,
                           ((place.y >> place.mip) + row) % level.pages_y);
      }
    }
    for (size_t begin = 0; begin < view_.size();) {
      SortAndDeduplicate(view_, begin);
      for (const size_t end = view_.size(); begin < end; ++begin) {
        const std::optional<PageKey> parent = layout_.Parent(view_[begin]);
        if (parent && parent->mip() < layout_.first_tail_mip()) view_.push_back(*parent);
      }
    }
    std::ranges::sort(view_);
  }

  // Each frame replaces an eighth of the pages.
  void Scatter(uint64_t frame) {
    const uint64_t first = frame * ((options_.view_pages + 7) / 8);
    view_.clear();
    for (uint64_t draw = first; draw < first + options_.view_pages; ++draw) {
      const uint64_t random = Scramble(options_.seed + draw);
      view_.push_back(layout_.PageAt(static_cast<uint32_t>(random) % layout_.page_count())
                          .In((random >> 32) % options_.textures));
    }
    SortAndDeduplicate(view_);
  }

  const TextureLayout& layout_;
  CameraOptions options_;
  uint64_t columns_;
  uint64_t rows_;
  uint64_t width_;
  uint64_t height_;
  std::optional<Place> place_;
  std::vector<PageKey> view_;
};

class TraceView {
 public:
  TraceView(const Trace& trace, uint32_t client) : trace_(trace), client_(client) {}

  const std::vector<PageKey>& operator()(uint64_t frame) {
    const uint64_t first = trace_.steps.front().frame;
    const uint64_t length = trace_.steps.back().frame - first + 1;
    if (std::exchange(lap_, frame / length) != frame / length) {
      view_.clear();
      next_ = 0;
    }
    for (; next_ < trace_.steps.size() && trace_.steps[next_].frame <= first + frame % length;
         ++next_) {
      if (trace_.steps[next_].client == client_) Apply(trace_.steps[next_]);
    }
    return view_;
  }

 private:
  void Apply(const TraceStep& step) {
    for (const auto& [page, enters] : step.events) {
      const auto place = std::ranges::lower_bound(view_, page);
      if (enters) {
        view_.insert(place, page);
      } else {
        view_.erase(place);
      }
    }
  }

  const Trace& trace_;
  uint32_t client_;
  uint64_t lap_ = 0;
  size_t next_ = 0;
  std::vector<PageKey> view_;
};

}  // namespace

const char* NameOf(Pattern pattern) {
  return pattern == Pattern::kTrace ? "trace" : kNames[static_cast<size_t>(pattern)];
}

std::string PatternNames() { return absl::StrJoin(kNames, ", "); }

Result<Pattern> PatternNamed(const std::string& name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found != kNames.end()) return static_cast<Pattern>(found - kNames.begin());
  return InvalidArgumentError(
      absl::StrCat("there is no pattern \"", name, "\"; choose from ", PatternNames()));
}

Camera PatternCamera(const TextureLayout& layout, const CameraOptions& options) {
  return PatternView(layout, options);
}

Camera TraceCamera(const Trace& trace, uint32_t client) { return TraceView(trace, client); }

}  // namespace tessera::load
