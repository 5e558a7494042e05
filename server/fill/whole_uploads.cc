#include "server/fill/whole_uploads.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"

namespace tessera {
namespace {

// The loop checks a part's hash, so parts are small enough not to hold up pages.
constexpr uint32_t kPartBytes = 1 << 20;
constexpr uint32_t kStagingBytes = 4 * kPartBytes;
// The rest of the staging budget is given back without a word to this class.
constexpr Time kStagingRetry = std::chrono::milliseconds(10);

}  // namespace

void WholeUploads::Join(WholeId texture, Client& client, uint64_t handle) {
  uploads_[texture].openers.push_back({&client, handle});
  services_.core.wholes().BeginWriting(texture);
}

std::list<WholeUploads::Opener>::iterator WholeUploads::Find(Upload& upload, const Client& client,
                                                             uint64_t handle) {
  return std::ranges::find_if(upload.openers, [&](const Opener& opener) {
    return opener.client == &client && opener.handle == handle;
  });
}

void WholeUploads::Leave(WholeId texture, const Client& client, uint64_t handle) {
  Upload& upload = uploads_.at(texture);
  const auto opener = Find(upload, client, handle);
  if (opener->role == Role::kSupplying) upload.transfer.reset();
  upload.openers.erase(opener);
}

void WholeUploads::Dismiss(Upload& upload, Opener& opener, const Status& status) {
  Client& client = *opener.client;
  const uint64_t handle = opener.handle;
  if (opener.role == Role::kSupplying) upload.transfer.reset();
  upload.openers.erase(Find(upload, client, handle));
  client.Finish(handle, status);
  changed_core_ = changed_core_ || !status.ok();
}

void WholeUploads::OnStep(WholeId texture, const Client& client, const v1::SupplyWhole& step) {
  Upload& upload = uploads_.at(texture);
  Opener& opener = *Find(upload, client, step.whole());
  if (step.has_staged()) {
    if (opener.role == Role::kSupplying && step.staged() == upload.transfer->staging.number &&
        !upload.transfer->ordered.empty()) {
      opener.heard_at = now();
      if (const Status status = Copy(TextureOf(texture).request.key, upload); !status.ok())
        Dismiss(upload, opener, status);
    }
  } else if (opener.role != Role::kSupplying) {
    opener.role = step.prepared() ? Role::kPrepared : Role::kPreparing;
    opener.heard_at = now();
  }
}

const StagingArea* WholeUploads::StagingOf(const Client& client, uint64_t number) const {
  for (const auto& [id, upload] : uploads_) {
    if (upload.transfer && upload.transfer->supplier->client == &client &&
        upload.transfer->staging.number == number)
      return upload.transfer->staging.area.get();
  }
  return nullptr;
}

Status WholeUploads::Pump(Time& next) {
  if (uploads_.empty()) return OkStatus();
  ASSIGN_OR_RETURN(const uint64_t passed, services_.uploader.Passed());
  while (!being_copied_.empty() && being_copied_.front().first <= passed) being_copied_.pop_front();

  for (auto entry = uploads_.begin(); entry != uploads_.end();) {
    auto& [id, upload] = *entry;
    if (!upload.complete) Advance(id, upload, next);
    if (upload.copied_at > passed || !(upload.complete || upload.openers.empty())) {
      ++entry;
      continue;
    }
    upload.image.reset();
    if (upload.transfer && upload.transfer->staging.area->size() == kSmallWholeStagingBytes)
      upload.transfer->supplier->client->small_staging = upload.transfer->staging;
    changed_core_ = changed_core_ || upload.openers.empty();
    services_.core.wholes().EndWriting(id, upload.complete);
    while (!upload.openers.empty()) Dismiss(upload, upload.openers.front(), OkStatus());
    entry = uploads_.erase(entry);
  }
  if (std::exchange(changed_core_, false)) next = now();
  return OkStatus();
}

void WholeUploads::Advance(WholeId id, Upload& upload, Time& next) {
  const Wholes::Texture& texture = TextureOf(id);
  while (!texture.failure.ok() && !upload.openers.empty())
    Dismiss(upload, upload.openers.front(), texture.failure);
  if (!services_.core.wholes().HasMemory(id)) return SayWhy(upload, nullptr);

  if (upload.transfer && !upload.transfer->ordered.empty() && upload.openers.size() > 1 &&
      now() >= upload.transfer->supplier->heard_at + services_.lease) {
    upload.transfer->supplier->role = Role::kWaiting;
    upload.transfer.reset();
  }
  while (!upload.transfer) {
    const auto prepared = std::ranges::find(upload.openers, Role::kPrepared, &Opener::role);
    if (prepared == upload.openers.end()) return AskAnother(upload, next);
    const Status status = StartTransfer(id, upload, *prepared, next);
    if (!status.ok()) {
      Dismiss(upload, *prepared, status);
    } else if (!upload.transfer) {
      return;
    }
  }
  OrderParts(texture.request.key.plan, *upload.transfer);
  SayWhy(upload, upload.transfer->supplier);
  if (upload.openers.size() > 1 && !upload.transfer->ordered.empty())
    next = std::min(next, upload.transfer->supplier->heard_at + services_.lease);
}

// Making mips and compressing can take long, and looks the same as a freeze. So the slow are not
// stopped, but get a rival; and as rivals slow each other down, each gets twice as long.
void WholeUploads::AskAnother(Upload& upload, Time& next) {
  const auto preparing = std::ranges::count(upload.openers, Role::kPreparing, &Opener::role);
  Time due = Time::min();
  Opener* idlest = nullptr;
  const Opener* awaited = nullptr;
  for (Opener& opener : upload.openers) {
    if (opener.role == Role::kAsked) due = std::max(due, opener.heard_at + services_.lease / 4);
    if (opener.role == Role::kPreparing) {
      due = std::max(due, opener.heard_at + services_.lease * (1 << std::min(preparing - 1, 8L)));
      awaited = &opener;
    }
    if (opener.role == Role::kWaiting && (idlest == nullptr || opener.heard_at < idlest->heard_at))
      idlest = &opener;
  }
  if (awaited != nullptr) SayWhy(upload, awaited);
  if (idlest == nullptr) return;
  if (now() >= due) {
    idlest->role = Role::kAsked;
    idlest->heard_at = now();
    idlest->client->Tell(idlest->handle).set_prepare(true);
    due = now() + services_.lease / 4;
  }
  next = std::min(next, due);
}

// Starts none if staging has to be waited for.
Status WholeUploads::StartTransfer(WholeId id, Upload& upload, Opener& supplier, Time& next) {
  const Wholes::Texture& texture = TextureOf(id);
  if (!upload.image) {
    ASSIGN_OR_RETURN(upload.image, services_.store.ImageOf(texture));
  }
  const uint64_t bytes = texture.request.key.plan.bytes();
  Staging staging;
  if (bytes <= kSmallWholeStagingBytes) staging = std::exchange(supplier.client->small_staging, {});
  if (!staging.area) {
    Result<std::shared_ptr<StagingArea>> area =
        services_.make_staging(bytes <= kSmallWholeStagingBytes ? kSmallWholeStagingBytes
                               : bytes <= kPartBytes            ? kPartBytes
                                                                : kStagingBytes);
    if (!area.ok()) {
      const bool others_have_it =
          !being_copied_.empty() || std::ranges::any_of(uploads_, [](const auto& any) {
            return any.second.transfer.has_value();
          });
      if (!others_have_it) return Annotate(area.status(), "the texture cannot be staged");
      next = std::min(next, now() + kStagingRetry);
      return OkStatus();
    }
    staging = {++last_staging_, *std::move(area)};
  }
  supplier.role = Role::kSupplying;
  upload.transfer = {&supplier, std::move(staging)};
  return OkStatus();
}

void WholeUploads::OrderParts(const WholePlan& plan, Transfer& transfer) {
  while (transfer.next_byte < plan.bytes()) {
    std::vector<WholeRows> rows = plan.RowsFrom(transfer.next_byte, kPartBytes);
    const uint32_t bytes = rows.back().offset + rows.back().bytes - transfer.next_byte;
    std::optional<StagingRange> range = transfer.staging.area->TryReserve(bytes);
    if (!range) return;
    Opener& supplier = *transfer.supplier;
    if (transfer.ordered.empty()) supplier.heard_at = now();
    v1::WholePart& part = *supplier.client->Tell(supplier.handle).mutable_part();
    part.set_first_byte(transfer.next_byte);
    part.set_bytes(bytes);
    part.set_staging(transfer.staging.number);
    part.set_offset(range->offset());
    transfer.next_byte += bytes;
    transfer.ordered.push_back({*std::move(range), std::move(rows)});
  }
}

Status WholeUploads::Copy(const WholeKey& key, Upload& upload) {
  Transfer& transfer = *upload.transfer;
  Part part = std::move(transfer.ordered.front());
  transfer.ordered.pop_front();
  const bool last = transfer.ordered.empty() && transfer.next_byte == key.plan.bytes();
  bool matches = true;
  for (const WholeRows& rows : part.rows) {
    if (key.channels == 0 || rows.mip > 0) break;
    const auto texels = part.range.bytes().subspan(rows.offset - part.rows[0].offset, rows.bytes);
    matches = matches && transfer.hasher.AddTexels(texels, key.plan.width, key.channels);
  }
  if (!matches || (last && key.channels > 0 && transfer.hasher.Finish() != key.content))
    return DataLossError(
        "the texels do not match their key; the pixels may have changed meanwhile");

  part.range.Flush();
  upload.copied_at = services_.uploader.SubmitWhole(part.range.buffer(), part.range.offset(),
                                                    upload.image->get(), key.plan, part.rows);
  upload.complete = last;
  being_copied_.emplace_back(upload.copied_at, std::move(part.range));
  return OkStatus();
}

void WholeUploads::SayWhy(Upload& upload, const Opener* awaited) {
  const std::string reason = awaited == nullptr
                                 ? "waits for pages to make room"
                                 : "waits for the texels from " + awaited->client->Describe();
  for (Opener& opener : upload.openers) {
    if (opener.role == Role::kWaiting && std::exchange(opener.told, reason) != reason)
      opener.client->Tell(opener.handle).set_wait(PrintableWithin(reason, kMaxNameBytes));
  }
}

}  // namespace tessera
