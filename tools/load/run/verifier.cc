#include "tools/load/run/verifier.h"

#include "absl/strings/str_format.h"
#include "common/base/status.h"

namespace tessera::load {
namespace {

constexpr uint64_t kFaultsToPrint = 3;
constexpr std::chrono::seconds kSyncPatience(5);

}  // namespace

Status Verifier::Submit(std::span<const PageKey> pages, std::span<const Texture> textures,
                        Feedback feedback, uint64_t choice,
                        const std::function<void()>& before_submit) {
  if (pages.size() > kMaxPages)
    return InvalidArgumentError(absl::StrFormat("a rendered view has at most %d pages", kMaxPages));
  samples_.clear();
  for (const PageKey page : pages) {
    const SyntheticTexture content = workload_.Content(scene_, page.texture());
    const auto [u, v] = content.PointIn(page, choice);
    const uint32_t layer = (choice + samples_.size()) % content.layout().layer_count();
    samples_.push_back(
        {textures[page.texture()].index, layer, u, v, static_cast<float>(page.mip())});
  }
  mappings_ = log_.MappingsOf(pages);

  began_ = Clock::now();
  RETURN_IF_ERROR(probe_->Record(samples_, feedback));
  before_submit();
  return probe_->Submit();
}

Result<Verifier::Drawn> Verifier::Check(std::span<const PageKey> pages) {
  ASSIGN_OR_RETURN(const std::vector<Probe::Color> colors, probe_->Read());
  Drawn drawn{.time = Clock::now() - began_};

  record_.samples += pages.size();
  std::vector<size_t> absent;
  for (size_t i = 0; i < pages.size(); ++i) {
    const std::optional<Verdict> verdict = Judge(pages[i], samples_[i], colors[i]);
    if (!verdict) {
      Blame(pages[i], colors[i], "shows foreign texels");
    } else if (verdict->mip == pages[i].mip()) {
      ++drawn.sharp;
      drawn.up_to_date += verdict->up_to_date ? 1 : 0;
    } else if (mappings_[i] != 0 && probe_->reached_all_pages()) {
      absent.push_back(i);
    }
  }
  // A frame can see an unmapping, or a revocation, before the callback has told of it.
  const auto still_mapped = [&](size_t i) {
    return log_.MappingsOf(pages.subspan(i, 1))[0] == mappings_[i];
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
  const uint32_t last =
      workload_.options().chaos && workload_.is_produced(scene_) ? kLastEdition : 0;
  std::optional<Verdict> best;
  for (uint32_t edition = 0; edition <= last; ++edition) {
    const std::optional<uint32_t> mip =
        workload_.Content(scene_, page.texture(), edition)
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
