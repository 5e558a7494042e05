// The core's events from clients and operators. The way of a fill is in core_fills.cc.
#include "server/residency/core.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "common/base/status.h"

namespace tessera {

Core::Core(const CoreOptions& options, std::unique_ptr<EvictionPolicy> policy,
           AtlasBackend& backend)
    : options_(options),
      policy_(std::move(policy)),
      pool_(*policy_),
      ledger_(pool_),
      views_(ledger_, pool_, now_),
      atlases_(backend, pool_, ledger_, views_, now_, options.budget),
      admission_(pool_, ledger_, views_, atlases_, now_, options.cooldown),
      guarantees_(ledger_, views_, atlases_) {}

uint32_t Core::AddTexture(TextureLayout layout, SourceOptions source) {
  const uint32_t texture = ledger_.AddTexture(std::move(layout), source.shareable);
  if (texture >= sources_.size()) sources_.resize(texture + 1);
  sources_[texture] = {};
  being_read_.resize(pool_.shape_count());
  SetSourceWindow(texture, source.window_bytes);
  return texture;
}

void Core::ReleaseTexture(uint32_t texture) {
  sources_[texture].released = true;
  RemoveIfUnused(texture);
}

void Core::RemoveIfUnused(uint32_t texture) {
  const Source& source = sources_[texture];
  if (!source.released || !source.bindings.empty() || source.filling_bytes > 0) return;
  ledger_.RemoveTexture(texture);
}

void Core::SetSourceWindow(uint32_t texture, uint64_t window_bytes) {
  sources_[texture].window_bytes = window_bytes;
  UpdatePause(texture);
}

void Core::Invalidate(uint32_t texture, PageRect rect) {
  const Ledger::Texture& of = ledger_.texture(texture);
  if (rect.mip >= of.layout.mips()) return;
  rect.x1 = std::min(rect.x1, of.layout.level(rect.mip).pages_x);
  rect.y1 = std::min(rect.y1, of.layout.level(rect.mip).pages_y);
  if (rect.x0 >= rect.x1 || rect.y0 >= rect.y1) return;

  // Walks whichever is smaller: the rectangle, or the pages that have a record.
  std::vector<uint32_t> pages;
  if (uint64_t{rect.x1 - rect.x0} * (rect.y1 - rect.y0) <= of.pages.size()) {
    for (uint32_t y = rect.y0; y < rect.y1; ++y) {
      for (uint32_t x = rect.x0; x < rect.x1; ++x)
        pages.push_back(ledger_.Find({texture, rect.mip, x, y}));
    }
    std::erase(pages, kNone);
  } else {
    for (const uint32_t index : of.pages.Records()) {
      const PageKey key = ledger_.page(index).key;
      if (key.mip() == rect.mip && key.x() >= rect.x0 && key.x() < rect.x1 && key.y() >= rect.y0 &&
          key.y() < rect.y1)
        pages.push_back(index);
    }
  }
  for (const uint32_t index : pages) {
    ledger_.Invalidate(index);
    ledger_.page(index).failures = 0;
    views_.QueueFill(index);
    ledger_.Tidy(index);
  }
}

ClientId Core::AddClient() { return views_.AddClient(); }

void Core::Configure(ClientId client, double weight, GuaranteeCaps caps) {
  views_.view(client).weight = weight;
  guarantees_.SetCaps(client, caps);
}

void Core::Disconnect(ClientId client) {
  std::vector<uint32_t> bindings;
  for (const auto& [handle, binding] : views_.view(client).bindings) bindings.push_back(binding);
  std::ranges::sort(bindings);
  guarantees_.Forget(client);
  for (const uint32_t binding : bindings) Unbind(binding);
}

void Core::RemoveClient(ClientId client) {
  Disconnect(client);
  guarantees_.Forget(client);
  views_.RemoveClient(client);
  NoteRequest();
}

Status Core::Open(ClientId client, uint32_t handle, uint32_t texture) {
  if (handle > PageKey::kMaxTexture || views_.view(client).bindings.contains(handle)) {
    return InvalidArgumentError(
        absl::StrFormat("texture number %d is in use or out of range", handle));
  }
  const uint32_t binding = views_.Bind(client, handle, texture);
  views_.SetPaused(binding, sources_[texture].paused);
  sources_[texture].bindings.push_back(binding);

  const TextureLayout& layout = ledger_.texture(texture).layout;
  std::vector<BoundPage> tail;
  for (uint32_t mip = layout.first_tail_mip(); mip < layout.mips(); ++mip)
    tail.push_back({binding, {texture, mip, 0, 0}});
  const Status status = guarantees_.Keep(client, std::move(tail), kInTail);
  if (!status.ok()) Unbind(binding);
  NoteRequest();
  return status;
}

Status Core::Close(ClientId client, uint32_t handle) {
  const PageKey any_page(handle & PageKey::kMaxTexture, 0, 0, 0);
  const std::optional<BoundPage> bound = Resolve(views_.view(client), any_page);
  if (!bound) return Refusal(views_.view(client), any_page);
  Unbind(bound->binding);
  NoteRequest();
  return OkStatus();
}

void Core::Unbind(uint32_t binding) {
  const uint32_t texture = views_.binding(binding).texture;
  guarantees_.ForgetBinding(binding);
  views_.Unbind(binding);
  std::erase(sources_[texture].bindings, binding);
  RemoveIfUnused(texture);
}

std::optional<BoundPage> Core::Resolve(const View& client, PageKey page) const {
  if (client.last_bound.first != page.texture()) {
    const auto found = client.bindings.find(page.texture());
    if (found == client.bindings.end()) return std::nullopt;
    client.last_bound = *found;
  }
  const PageKey key = page.In(views_.binding(client.last_bound.second).texture);
  if (!ledger_.IsValid(key)) return std::nullopt;
  return BoundPage{client.last_bound.second, key};
}

Status Core::Refusal(const View& client, PageKey page) {
  if (!client.bindings.contains(page.texture()))
    return NotFoundError(absl::StrFormat("texture %d is not open", page.texture()));
  return OutOfRangeError(absl::StrFormat("InvalidPage: texture %d has no page %d, %d at mip %d",
                                         page.texture(), page.x(), page.y(), page.mip()));
}

Result<std::vector<BoundPage>> Core::Resolve(ClientId client,
                                             std::span<const PageKey> pages) const {
  std::vector<BoundPage> resolved;
  resolved.reserve(pages.size());
  for (const PageKey page : pages) {
    const std::optional<BoundPage> bound = Resolve(views_.view(client), page);
    if (!bound) return Refusal(views_.view(client), page);
    resolved.push_back(*bound);
  }
  return resolved;
}

Status Core::CheckWantCount(ClientId client, size_t more) const {
  if (views_.view(client).want_count + more <= options_.max_wants) return OkStatus();
  return ResourceExhaustedError(
      absl::StrFormat("a client may want at most %d pages at a time", options_.max_wants));
}

void Core::NoteRequest() { idle_at_ = now_ + options_.idle_time; }

Status Core::Want(ClientId client, std::span<const PageKey> pages, std::span<const Rank> ranks) {
  ASSIGN_OR_RETURN(const std::vector<BoundPage> bound, Resolve(client, pages));
  constexpr size_t kAtOnce = 32;
  for (size_t i = 0; i < bound.size(); ++i) {
    if (i % kAtOnce == 0)
      views_.ExpectReasons(std::span(bound).subspan(i, std::min(kAtOnce, bound.size() - i)));
    RETURN_IF_ERROR(CheckWantCount(client, 1));
    views_.AddReason(bound[i].binding, bound[i].key, kInView,
                     MakeRank(HeightOf(ranks[i]), WorthOf(ranks[i])));
  }
  NoteRequest();
  return OkStatus();
}

Status Core::Drop(ClientId client, std::span<const PageKey> pages) {
  ASSIGN_OR_RETURN(const std::vector<BoundPage> bound, Resolve(client, pages));
  views_.RemoveReason(bound, kInView);
  NoteRequest();
  return OkStatus();
}

Status Core::Prefetch(ClientId client, PageKey page) {
  const std::optional<BoundPage> bound = Resolve(views_.view(client), page);
  if (!bound) return Refusal(views_.view(client), page);
  const uint32_t index = ledger_.Find(bound->key);
  // A prefetch is a hint, so one too many is passed over.
  if ((index != kNone && ledger_.page(index).resident()) ||
      !CheckWantCount(client, options_.max_wants / 2).ok())
    return OkStatus();
  views_.AddReason(bound->binding, bound->key, kPrefetched);
  NoteRequest();
  return OkStatus();
}

Status Core::Pin(ClientId client, std::span<const PageKey> pages) {
  ASSIGN_OR_RETURN(std::vector<BoundPage> bound, Resolve(client, pages));
  RETURN_IF_ERROR(CheckWantCount(client, bound.size()));
  NoteRequest();
  return guarantees_.Keep(client, std::move(bound), kPinned);
}

Status Core::Unpin(ClientId client, std::span<const PageKey> pages) {
  ASSIGN_OR_RETURN(const std::vector<BoundPage> bound, Resolve(client, pages));
  views_.RemoveReason(bound, kPinned);
  NoteRequest();
  return OkStatus();
}

Status Core::RequestExact(ClientId client, uint64_t id, std::span<const PageKey> pages) {
  ASSIGN_OR_RETURN(std::vector<BoundPage> bound, Resolve(client, pages));
  RETURN_IF_ERROR(CheckWantCount(client, bound.size()));
  guarantees_.RequestExact(client, id, std::move(bound));
  NoteRequest();
  return OkStatus();
}

Status Core::Acknowledge(ClientId client, uint64_t batch) {
  NoteRequest();
  return views_.Acknowledge(client, batch);
}

Status Core::SetBudget(uint64_t budget) {
  RETURN_IF_ERROR(guarantees_.CheckBudget(budget));
  atlases_.SetBudget(budget);
  return OkStatus();
}

void Core::AtlasDestroyed(AtlasId atlas) { atlases_.AtlasDestroyed(atlas); }

void Core::SetAtlasStuck(AtlasId atlas, bool stuck) {
  atlases_.SetStuck(atlas, stuck);
  NoteRequest();
}

bool Core::under_pressure(std::optional<ClientId> except) const {
  return atlases_.allocated() > atlases_.budget() ||
         std::ranges::any_of(views_.all(), [&](const View* client) {
           return client->id != except && (client->waiting_bytes > 0 || client->short_of_slots ||
                                           guarantees_.IsQueued(client->id));
         });
}

}  // namespace tessera
