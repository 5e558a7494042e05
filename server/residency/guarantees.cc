#include "server/residency/guarantees.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "common/base/byte_size.h"
#include "common/base/status.h"

namespace tessera {
namespace {

void SortUnique(std::vector<BoundPage>& pages) {
  std::ranges::sort(pages);
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
}

std::string Exactly(uint64_t bytes) {
  return absl::StrFormat("%d bytes (%s)", bytes, FormatByteSize(bytes));
}

}  // namespace

void Guarantees::Forget(ClientId client) {
  std::erase(queue_, client);
  clients_.erase(client);
}

void Guarantees::ForgetBinding(uint32_t binding) {
  Client& client = clients_[views_.binding(binding).view->id];
  for (std::vector<BoundPage>* pages : {&client.admitted, &client.queued}) {
    const auto of_binding = std::ranges::equal_range(*pages, binding, {}, &BoundPage::binding);
    pages->erase(of_binding.begin(), of_binding.end());
  }
}

uint64_t Guarantees::BytesOf(std::span<const BoundPage> pages) const {
  uint64_t bytes = 0;
  for (const BoundPage& page : pages) bytes += ledger_.BytesOf(page.key);
  return bytes;
}

uint64_t Guarantees::BudgetWith(std::span<const BoundPage> pages, bool beside_exact_sets) {
  std::vector<uint32_t> slots = beside_exact_sets ? views_.guaranteed() : views_.permanent();
  for (const BoundPage& page : pages) {
    const uint32_t index = ledger_.Find(page.key);
    if (index != kNone &&
        (beside_exact_sets ? ledger_.page(index).guarantees : ledger_.page(index).permanents) > 0)
      continue;
    for (const ShapeId shape : ledger_.ShapesOf(page.key)) ++slots[Raw(shape)];
  }
  return atlases_.BytesFor(slots, atlases_.budget());
}

Status Guarantees::CheckFit(const char* what, std::span<const BoundPage> pages, uint64_t own_bytes,
                            double cap) {
  const uint64_t budget = atlases_.budget();
  if (const uint64_t needed = BudgetWith(pages, false); needed > budget) {
    return ResourceExhaustedError(absl::StrFormat(
        "%s cannot fit: with all tails and pins that needs a budget of %s, and the budget is %s",
        what, Exactly(needed), Exactly(budget)));
  }
  const uint64_t needed = own_bytes + BytesOf(pages);
  if (const auto limit = static_cast<uint64_t>(cap * static_cast<double>(budget)); needed > limit) {
    return ResourceExhaustedError(
        absl::StrFormat("%s cannot fit: this client would have %s of them, and its cap is %s", what,
                        Exactly(needed), Exactly(limit)));
  }
  return OkStatus();
}

Status Guarantees::Keep(ClientId client, std::vector<BoundPage> pages, Reason reason) {
  SortUnique(pages);
  std::erase_if(pages, [&](const BoundPage& page) {
    return (views_.ReasonsFor(page.binding, page.key) & reason) != 0;
  });
  if (pages.empty()) return OkStatus();
  // Otherwise they wait for exact sets to end. A cut under way could not end before that either.
  if (atlases_.allocated() > atlases_.budget()) {
    if (const uint64_t needed = BudgetWith(pages, true); needed > atlases_.budget()) {
      return ResourceExhaustedError(absl::StrFormat(
          "beside the exact frames under way, that needs a budget of %s, and it has been cut to %s",
          Exactly(needed), Exactly(atlases_.budget())));
    }
  }
  const View& view = views_.view(client);
  const GuaranteeCaps& caps = clients_[client].caps;
  RETURN_IF_ERROR(reason == kInTail
                      ? CheckFit("the mip tail's pages", pages, view.tail_bytes, caps.tails)
                      : CheckFit("the pinned pages", pages, view.pinned_bytes, caps.pins));
  // Coarse before fine.
  std::ranges::reverse(pages);
  for (const BoundPage& page : pages) views_.AddReason(page.binding, page.key, reason);
  return OkStatus();
}

Status Guarantees::CheckBudget(uint64_t budget) {
  const uint64_t needed = atlases_.BytesFor(views_.guaranteed(), budget);
  if (needed <= budget) return OkStatus();
  return ResourceExhaustedError(
      absl::StrFormat("a budget of %s is too small: tails, pins and exact sets need %s",
                      Exactly(budget), Exactly(needed)));
}

void Guarantees::RequestExact(ClientId client, uint64_t id, std::vector<BoundPage> pages) {
  SortUnique(pages);
  Client& asking = clients_[client];
  if (Status status = CheckFit("the exact frame's pages", pages, 0, asking.caps.exact);
      !status.ok() && !pages.empty()) {
    asking.refusal = {id, std::move(status)};
    return;
  }
  // Pages in both sets stay mapped, unless the new set has to wait.
  ReleaseAllBut(asking, pages);
  asking.queued = std::move(pages);
  asking.unanswered = id;
  std::erase(queue_, client);
  if (asking.queued.empty()) return;
  queue_.push_back(client);
  AdmitExactSets();
  if (!asking.queued.empty()) ReleaseAllBut(asking, {});
}

void Guarantees::ReleaseAllBut(Client& client, std::span<const BoundPage> kept) {
  std::erase_if(client.admitted, [&](const BoundPage& page) {
    if (std::ranges::binary_search(kept, page)) return false;
    views_.RemoveReason(page.binding, page.key, kInExactSet);
    return true;
  });
}

void Guarantees::AdmitExactSets() {
  for (; !queue_.empty(); queue_.pop_front()) {
    Client& next = clients_[queue_.front()];
    if (BudgetWith(next.queued, true) <= atlases_.budget()) {
      for (const BoundPage& page : next.queued)
        views_.AddReason(page.binding, page.key, kInExactSet);
      next.admitted = std::exchange(next.queued, {});
      continue;
    }
    // Tails, pins or a budget cut may have made it impossible since it was asked for.
    Status status = CheckFit("the exact frame's pages", next.queued, 0, next.caps.exact);
    if (status.ok()) return;
    next.refusal = {*std::exchange(next.unanswered, std::nullopt), std::move(status)};
    next.queued.clear();
  }
}

bool Guarantees::RefuseBlockedSet() {
  const auto waits = [](const View* view) {
    return !view->waiting.empty() && view->waiting.best_rank() == kGuaranteedRank;
  };
  const auto lacks_room = [this](const BoundPage& page) {
    return ledger_.page(ledger_.Find(page.key)).sponsor == kNone;
  };
  if (std::ranges::none_of(views_.all(), waits) || !atlases_.at_rest()) return false;
  Client* blocked = nullptr;
  for (const View* view : views_.all()) {
    Client& client = clients_[view->id];
    if (client.admitted.empty()) continue;
    if (!client.unanswered || std::ranges::none_of(client.admitted, lacks_room)) return false;
    blocked = &client;
  }
  if (blocked == nullptr) return false;
  blocked->refusal = {
      *std::exchange(blocked->unanswered, std::nullopt),
      ResourceExhaustedError(absl::StrFormat(
          "the exact frame's pages cannot fit: the atlases that a budget of %s holds have no room "
          "for %s of them beside all tails, pins and other exact frames",
          Exactly(atlases_.budget()), Exactly(BytesOf(blocked->admitted))))};
  ReleaseAllBut(*blocked, {});
  return true;
}

void Guarantees::FailExactSetsWith(uint32_t page, const Status& cause) {
  views_.ForEachWant(page, [&](uint32_t index) {
    Client& client = clients_[views_.ViewOf(views_.want(index)).id];
    if (views_.want(index).awaited && client.unanswered)
      client.refusal = {*std::exchange(client.unanswered, std::nullopt), cause};
  });
}

std::optional<ExactAnswer> Guarantees::TakeAnswer(ClientId client) {
  Client& asking = clients_[client];
  if (asking.refusal) return std::exchange(asking.refusal, std::nullopt);
  if (!asking.unanswered || !asking.queued.empty() || views_.view(client).awaited > 0)
    return std::nullopt;
  return ExactAnswer{*std::exchange(asking.unanswered, std::nullopt), OkStatus()};
}

}  // namespace tessera
