// Exact sets, named by the application or found from a frame's feedback.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/engine.h"

namespace tessera {

void Engine::RequireExact(std::vector<PageKey> pages, Answer answer) {
  repeating_exact_frame_ = false;
  SetExact({.answer = std::move(answer), .pages = std::move(pages)});
}

void Engine::FinishExactFrame(uint64_t frame, Answer answer) {
  SetExact({.answer = std::move(answer), .frame = frame});
}

void Engine::SetExact(Exact exact) {
  if (exact_) exact_->answer->set_value(CancelledError("a newer exact set has replaced this one"));
  exact_ = std::move(exact);
}

void Engine::GiveUp(const Answer& answer) {
  std::erase_if(syncs_, [&](const PendingSync& sync) { return sync.answer == answer; });
  if (!exact_ || exact_->answer != answer) return;
  // A set that went out would keep its place in the daemon's queue.
  if (exact_->id != 0) {
    exact_pages_.clear();
    exact_pages_unsent_ = true;
  }
  exact_.reset();
  repeating_exact_frame_ = false;
}

// Repeats of a frame add to one set, so that it cannot waver between two.
std::vector<PageKey> Engine::PagesOfExactFrame() const {
  std::vector<PageKey> pages = repeating_exact_frame_ ? exact_pages_ : std::vector<PageKey>();
  for (const Mark& mark : exact_frame_.marks) {
    const TextureLayout* layout = wanted_.LayoutOf(mark.page);
    if (layout == nullptr) continue;
    pages.push_back(mark.page);
    layout->ForEachPageAbove(mark.page, [&](PageKey above) { pages.push_back(above); });
  }
  std::ranges::sort(pages);
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
  return pages;
}

void Engine::SendExact() {
  const auto send = [this](uint64_t id, std::span<const PageKey> pages) {
    v1::ExactSet& command = *connection_->Add(pages.size_bytes()).mutable_exact();
    command.set_id(id);
    AddPages(pages, *command.mutable_pages());
    exact_pages_unsent_ = false;
  };
  if (!exact_) {
    if (exact_pages_unsent_) send(0, exact_pages_);
    return;
  }
  if ((exact_->id != 0 && !exact_pages_unsent_) || exact_->frame > last_retired_frame_) return;
  Status refusal;
  if (!exact_->pages) {
    if (exact_frame_.number != exact_->frame)
      refusal = FailedPreconditionError("the exact frame was abandoned");
    exact_->pages = PagesOfExactFrame();
  }
  if (exact_->pages->size() > kMaxPagesAtOnce)
    refusal = ResourceExhaustedError(
        absl::StrCat("an exact frame has at most ", kMaxPagesAtOnce, " pages"));
  for (const PageKey page : *exact_->pages) {
    if (wanted_.LayoutOf(page) == nullptr || textures_.ToWire(page)) continue;
    // Unbound: its file is gone, or its name is yet to be published in this session.
    if (textures_.RefusalOf(page.texture()).ok()) return;
    refusal.Update(textures_.RefusalOf(page.texture()));
  }
  if (refusal.ok()) return send(exact_->id = ++last_id_, *exact_->pages);
  std::exchange(exact_, std::nullopt)->answer->set_value(refusal);
  repeating_exact_frame_ = false;
}

void Engine::OnExactAnswer(const v1::ExactAnswer& answer) {
  if (!exact_ || exact_->id == 0 || exact_->id != answer.id()) return;
  Exact exact = *std::exchange(exact_, std::nullopt);
  Result<bool> result = true;
  if (answer.has_refusal()) {
    result = FromWire(answer.refusal());
  } else {
    exact_pages_ = *std::move(exact.pages);
    if (exact.frame != 0) result = JudgeExactFrame();
  }
  repeating_exact_frame_ = result.ok() && !*result;
  exact.answer->set_value(std::move(result));
}

// A frame that missed nothing may still have seen a page that has since been replaced.
Result<bool> Engine::JudgeExactFrame() const {
  const bool saw_all = std::ranges::all_of(exact_pages_, [this](PageKey page) {
    const std::optional<PageTable::Entry> entry = replica_.table().Find(page);
    return !entry || entry->version <= exact_frame_.version;
  });
  if (!saw_all || exact_frame_.overflowed) return false;
  if (exact_frame_.degraded && textures_.awaits_publication())
    return UnavailableError("the frame samples a named texture that has not been published");
  return !exact_frame_.degraded;
}

}  // namespace tessera
