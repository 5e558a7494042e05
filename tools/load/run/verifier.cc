#include "tools/load/run/verifier.h"

#include "absl/strings/str_format.h"
#include "common/base/status.h"

namespace tessera::load {
namespace {

constexpr uint64_t kFaultsToPrint = 3;
constexpr std::chrono::seconds kSyncPatience(5);

}  // namespace

Result<Verifier::Drawn> Verifier::Draw(std::span<const PageKey> pages,
                                       std::span<const Texture> textures, Feedback feedback,
                                       const std::function<void()>& before_submit) {
  ++frames_;
  std::vector<Probe::Sample> samples;
  samples.reserve(pages.size());
  for (const PageKey page : pages) {
    const SyntheticTexture content = workload_.Content(0, page.texture());
    const auto [u, v] = content.PointIn(page, frames_);
    const uint32_t layer = (frames_ + samples.size()) % content.layout().layer_count();
    samples.push_back(
        {textures[page.texture()].index, layer, u, v, static_cast<float>(page.mip())});
  }
  const std::vector<uint64_t> mappings = log_.MappingsOf(pages);

  const Clock::time_point began = Clock::now();
  RETURN_IF_ERROR(probe_->Record(samples, feedback));
  before_submit();
  RETURN_IF_ERROR(probe_->Submit());
  ASSIGN_OR_RETURN(const std::vector<Probe::Color> colors, probe_->Read());
  Drawn drawn{.time = Clock::now() - began};

  record_.samples += pages.size();
  std::vector<size_t> absent;
  for (size_t i = 0; i < pages.size(); ++i) {
    const std::optional<Verdict> verdict = Judge(pages[i], samples[i], colors[i]);
    if (!verdict) {
      Blame(pages[i], colors[i], "shows foreign texels");
    } else if (verdict->mip == pages[i].mip()) {
      ++drawn.sharp;
      drawn.up_to_date += verdict->up_to_date ? 1 : 0;
    } else if (mappings[i] != 0) {
      absent.push_back(i);
    }
  }
  // A frame can see an unmapping, or a revocation, before the callback has told of it.
  const auto still_mapped = [&](size_t i) {
    return log_.MappingsOf(pages.subspan(i, 1))[0] == mappings[i];
  };
  if (std::ranges::any_of(absent, still_mapped) && client_.Sync(kSyncPatience).ok()) {
    for (const size_t i : absent) {
      if (still_mapped(i)) Blame(pages[i], colors[i], "is mapped but does not show");
    }
  }
  return drawn;
}

std::optional<Verifier::Verdict> Verifier::Judge(PageKey page, const Probe::Sample& sample,
                                                 const Probe::Color& color) const {
  const uint32_t scene = workload_.roles()[index_].scene;
  const uint32_t last =
      workload_.options().chaos && workload_.is_produced(scene) ? kLastEdition : 0;
  std::optional<Verdict> best;
  for (uint32_t edition = 0; edition <= last; ++edition) {
    const std::optional<uint32_t> mip =
        workload_.Content(scene, page.texture(), edition)
            .MipOf(color, sample.layer, {sample.u, sample.v}, page.mip());
    if (mip && (!best || *mip <= best->mip)) best = {*mip, edition == last};
  }
  return best;
}

void Verifier::Blame(PageKey page, const Probe::Color& color, const char* fault) const {
  if (++record_.wrong > kFaultsToPrint) return;
  absl::FPrintF(stderr, "client %d: page %d/%d/%d of texture %d %s (%.3f %.3f %.3f %.3f)\n", index_,
                page.mip(), page.x(), page.y(), page.texture(), fault, color[0], color[1], color[2],
                color[3]);
}

}  // namespace tessera::load
