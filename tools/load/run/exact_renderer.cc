#include "tools/load/run/exact_renderer.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "common/base/status.h"

namespace tessera::load {
namespace {

constexpr uint64_t kFaultsToPrint = 3;

}  // namespace

size_t ExactRenderer::Reach(std::span<const PageKey> pages, size_t least) const {
  const std::vector<uint64_t> mappings = log_.MappingsOf(pages);
  const size_t mapped = std::ranges::find(mappings, uint64_t{0}) - mappings.begin();
  const size_t part = std::max<size_t>(1, (pages.size() + options_.depth - 1) / options_.depth);
  return std::min(pages.size(), (std::max(mapped, least) / part + 1) * part);
}

Result<Verifier::Drawn> ExactRenderer::Render(std::span<const PageKey> view,
                                              std::span<const Texture> textures,
                                              const std::function<void()>& before_repeat) {
  Tally& tally = board_.TallyOf(index_);
  const auto timeout = std::chrono::ceil<Client::Timeout>(Seconds(options_.timeout));
  const Clock::time_point began = Clock::now();
  ++frames_;
  size_t proven = 0;
  for (uint64_t renders = 1; Clock::now() - began < timeout; ++renders) {
    const std::span<const PageKey> pages = view.first(Reach(view, proven));
    RETURN_IF_ERROR(verifier_.Submit(pages, textures, Feedback::kExact, frames_, [&] {
      if (renders > 1) before_repeat();
    }));
    const Result<bool> exact = client_.FinishExactFrame(timeout);
    ASSIGN_OR_RETURN(Verifier::Drawn drawn, verifier_.Check(pages));
    RETURN_IF_ERROR(exact.status());
    if (!*exact) continue;
    if (drawn.sharp < pages.size() && ++record_.falsely_exact <= kFaultsToPrint) {
      absl::FPrintF(stderr, "client %d: a frame is called exact, but shows %d of its %d pages\n",
                    index_, drawn.sharp, pages.size());
    }
    // Pages can arrive between Reach() and the render, which then stopped short.
    if (proven = pages.size(); proven < view.size()) continue;

    drawn.time = Clock::now() - began;
    tally.exact_frame_time.Add(drawn.time);
    tally.exact_renders += renders;
    tally.most_renders = std::max(tally.most_renders, renders);
    return drawn;
  }
  return DeadlineExceededError(
      absl::StrFormat("an exact frame is still being repeated after %g s", options_.timeout));
}

}  // namespace tessera::load
