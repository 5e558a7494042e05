#include "server/session/session.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/ipc/wire.h"

namespace tessera {
namespace {

// With more answers than this unsent, the client's commands are not read either.
constexpr int kMaxUnsentAnswers = 4096;
constexpr size_t kMaxUnacknowledgedSlots = 8 << 20;
// A live client may take this many leases over a frame, or a page that it produces.
constexpr int kPatienceInLeases = 15;

std::span<const uint64_t> SpanOf(const google::protobuf::RepeatedField<uint64_t>& field) {
  return {field.data(), static_cast<size_t>(field.size())};
}

}  // namespace

Status Session::Handle(const v1::Command& command) {
  Status refusal;
  switch (command.kind_case()) {
    case v1::Command::kOpenFile:
      return textures_.OpenFile(command.open_file());
    case v1::Command::kCreateTexture:
      return textures_.Create(command.create_texture());
    case v1::Command::kOpenNamed:
      return textures_.OpenNamed(command.open_named());
    case v1::Command::kCloseTexture:
      return textures_.Close(command.close_texture());
    case v1::Command::kInvalidate:
      return textures_.Invalidate(command.invalidate());
    case v1::Command::kChangeView:
      return ChangeView(command.change_view());
    case v1::Command::kPrefetch:
      for (const PageKey page : OpenPages(SpanOf(command.prefetch().pages()), refusal))
        RETURN_IF_ERROR(services_.core.Prefetch(client_, page));
      return OkStatus();
    case v1::Command::kPin:
      return Pin(command.pin());
    case v1::Command::kUnpin:
      if (services_.recorder != nullptr)
        services_.recorder->Drop(client_, kPinned, SpanOf(command.unpin().pages()));
      return services_.core.Unpin(client_, OpenPages(SpanOf(command.unpin().pages()), refusal));
    case v1::Command::kExact:
      return RequestExact(command.exact());
    case v1::Command::kAcknowledgeBatch:
      return Acknowledge(command.acknowledge_batch());
    case v1::Command::kProduced:
      if (!peer_.producer)
        return FailedPreconditionError(
            "pages were produced by a client that has created no texture");
      return peer_.producer->OnProduced(command.produced());
    case v1::Command::kReleaseAtlas:
      return ReleaseAtlas(command.release_atlas());
    case v1::Command::kPing:
      outgoing_.add_notices()->set_pong(command.ping());
      return OkStatus();
    case v1::Command::kPong:
      pinged_.reset();
      answered_ = Clock::now();
      return OkStatus();
    case v1::Command::kHello:
      return FailedPreconditionError("a session says hello only once");
    case v1::Command::KIND_NOT_SET:
      break;
  }
  return UnimplementedError("a command is empty, or of a later version of the protocol");
}

std::vector<PageKey> Session::OpenPages(std::span<const uint64_t> pages, Status& refusal) const {
  std::vector<PageKey> open;
  open.reserve(pages.size());
  for (const uint64_t bits : pages) {
    if (const Status* cause = textures_.RefusalOf(PageKey(bits))) {
      refusal.Update(*cause);
    } else {
      open.emplace_back(bits);
    }
  }
  return open;
}

Status Session::ChangeView(const v1::ChangeView& command) {
  if (std::ssize(command.ranks()) != command.wanted_size()) {
    return InvalidArgumentError(absl::StrCat(command.wanted_size(), " wanted pages came with ",
                                             command.ranks().size(), " ranks"));
  }
  Status refusal;
  RETURN_IF_ERROR(services_.core.Drop(client_, OpenPages(SpanOf(command.dropped()), refusal)));
  std::vector<Rank> ranks;
  ranks.reserve(command.wanted_size());
  for (int i = 0; i < command.wanted_size(); ++i) {
    if (textures_.RefusalOf(PageKey(command.wanted(i))) == nullptr)
      ranks.push_back(command.ranks()[i]);
  }
  RETURN_IF_ERROR(
      services_.core.Want(client_, OpenPages(SpanOf(command.wanted()), refusal), ranks));
  if (services_.recorder != nullptr) {
    services_.recorder->Drop(client_, kInView, SpanOf(command.dropped()));
    services_.recorder->Want(client_, kInView, SpanOf(command.wanted()));
  }
  return OkStatus();
}

Status Session::Pin(const v1::Pages& command) {
  Status refusal;
  const std::vector<PageKey> pages = OpenPages(SpanOf(command.pages()), refusal);
  if (refusal.ok()) {
    refusal = services_.core.Pin(client_, pages);
    if (!IsResourceExhausted(refusal)) RETURN_IF_ERROR(refusal);
  }
  if (refusal.ok() && services_.recorder != nullptr)
    services_.recorder->Want(client_, kPinned, SpanOf(command.pages()));
  *outgoing_.add_notices()->mutable_pinned() = ToWire(refusal);
  return OkStatus();
}

Status Session::RequestExact(const v1::ExactSet& command) {
  Status refusal;
  const std::vector<PageKey> pages = OpenPages(SpanOf(command.pages()), refusal);
  if (refusal.ok()) {
    RETURN_IF_ERROR(services_.core.RequestExact(client_, command.id(), pages));
    if (services_.recorder != nullptr)
      services_.recorder->Want(client_, kInExactSet, SpanOf(command.pages()));
    return OkStatus();
  }
  v1::ExactAnswer& answer = *outgoing_.add_exact_answers();
  answer.set_id(command.id());
  *answer.mutable_refusal() = ToWire(refusal);
  return OkStatus();
}

Status Session::Acknowledge(uint64_t batch) {
  if (owed_batch_ && batch >= owed_batch_->first) {
    owed_batch_.reset();
    if (batch < last_batch_to_acknowledge_)
      owed_batch_ = {last_batch_to_acknowledge_, Clock::now()};
  }
  return services_.core.Acknowledge(client_, batch);
}

void Session::RetireAtlas(AtlasId atlas) {
  owed_atlases_[Raw(atlas)] = Clock::now();
  outgoing_.add_notices()->set_retire_atlas(Raw(atlas));
}

Status Session::ReleaseAtlas(uint32_t atlas) {
  if (owed_atlases_.erase(atlas) == 0)
    return FailedPreconditionError(
        absl::StrCat("atlas ", atlas, " was released without being retired"));
  peer_.ReleaseAtlas(atlas);
  return OkStatus();
}

void Session::Flush() {
  const View& view = services_.core.views().view(client_);
  if (stream_.can_write()) {
    if (peer_.producer) peer_.producer->AddOrders(outgoing_);
    if (services_.core.HasBatch(client_)) AddBatch();
    while (const std::optional<ExactAnswer> answer = services_.core.TakeExactAnswer(client_)) {
      v1::ExactAnswer& added = *outgoing_.add_exact_answers();
      added.set_id(answer->id);
      if (!answer->status.ok()) *added.mutable_refusal() = ToWire(answer->status);
    }
    if (const uint32_t bias = view.Bias(); std::exchange(bias_sent_, bias) != bias)
      outgoing_.set_mip_bias(bias);
    if (outgoing_.notices_size() > 0 || outgoing_.has_batch() ||
        outgoing_.exact_answers_size() > 0 || outgoing_.has_mip_bias()) {
      stream_.Write(outgoing_);
      outgoing_.Clear();
    }
  }
  if (outgoing_.notices_size() + outgoing_.exact_answers_size() < kMaxUnsentAnswers &&
      view.retiring.size() < kMaxUnacknowledgedSlots)
    stream_.ReadNext();
}

void Session::AddBatch() {
  services_.core.TakeBatch(client_, batch_);
  if (services_.config.faults.reuse_without_unmap) {
    batch_.unmapped.clear();
    services_.core.Acknowledge(client_, batch_.number).IgnoreError();
  }
  if (batch_.needs_acknowledgement) {
    last_batch_to_acknowledge_ = batch_.number;
    if (!owed_batch_) owed_batch_ = {batch_.number, Clock::now()};
  }
  v1::DeltaBatch& wire = *outgoing_.mutable_batch();
  wire.set_number(batch_.number);
  wire.set_needs_acknowledgement(batch_.needs_acknowledgement);
  const auto fill = [](auto& field, const auto& items, auto convert) {
    field.Reserve(static_cast<int>(items.size()));
    for (const auto& item : items) field.AddAlreadyReserved(convert(item));
  };
  fill(*wire.mutable_unmapped(), batch_.unmapped, [](PageKey page) { return page.bits(); });
  fill(*wire.mutable_mapped(), batch_.mapped, [](PageKey page) { return page.bits(); });
  fill(*wire.mutable_requests(), batch_.requests,
       [](RequestNumber request) { return Raw(request); });
  fill(*wire.mutable_slots(), batch_.layers,
       [](const Placement& layer) { return Raw(layer.slot); });
  fill(*wire.mutable_generations(), batch_.layers,
       [](const Placement& layer) { return Raw(layer.generation); });
  wire.set_layer_counts(batch_.layer_counts.data(), batch_.layer_counts.size());
  wire.mutable_hashes()->Reserve(static_cast<int>(batch_.layers.size() * 2));
  for (const Placement& layer : batch_.layers) {
    wire.mutable_hashes()->AddAlreadyReserved(layer.hash.low);
    wire.mutable_hashes()->AddAlreadyReserved(layer.hash.high);
  }
}

Status Session::CheckLease(Clock::time_point now, Clock::duration lease, Clock::time_point& next) {
  const auto seconds = [](Clock::duration duration) {
    return std::chrono::duration<double>(duration).count();
  };
  if (!pinged_ && now >= answered_ + lease / 4) {
    pinged_ = now;
    outgoing_.add_notices()->set_ping(true);
  }
  next = std::min(next, pinged_ ? *pinged_ + lease : answered_ + lease / 4);
  if (pinged_ && now >= *pinged_ + lease) {
    return DeadlineExceededError(absl::StrCat("the client did not answer for ", seconds(lease),
                                              " s while others needed its slots"));
  }
  Clock::time_point oldest = owed_batch_ ? owed_batch_->second : now;
  for (const auto& [atlas, since] : owed_atlases_) oldest = std::min(oldest, since);
  if (peer_.producer) oldest = std::min(oldest, peer_.producer->oldest_order().value_or(now));
  if (now - oldest < kPatienceInLeases * lease) return OkStatus();
  return DeadlineExceededError(absl::StrCat("the client finished no frame, or no page, for ",
                                            seconds(kPatienceInLeases * lease),
                                            " s while others needed its slots"));
}

}  // namespace tessera
