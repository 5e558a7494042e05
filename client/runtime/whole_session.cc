#include "client/runtime/whole_session.h"

#include "client/runtime/wire/fields.h"
#include "common/base/status.h"
#include "common/format/limits.h"

namespace tessera {

WholeSession::Entry* WholeSession::Find(uint64_t id) {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

void WholeSession::Open(uint64_t id, WholeToOpen whole, Listener listener) {
  Entry& entry = entries_[id] = {std::move(whole), std::move(listener)};
  if (connection_ != nullptr) Announce(id, entry);
}

void WholeSession::Announce(uint64_t id, Entry& entry) {
  entry.session = session_;
  connection_->commands().OpenWhole(id, entry.whole);
}

void WholeSession::Supply(uint64_t id, uint64_t session, uint32_t step, uint64_t value) {
  if (connection_ != nullptr && session == session_)
    connection_->commands().SupplyWhole(id, step, value);
}

void WholeSession::Close(uint64_t id) {
  const auto closed = entries_.extract(id);
  if (connection_ != nullptr && closed.mapped().session == session_)
    connection_->commands().CloseWhole(id);
}

void WholeSession::StartSession(Connection& connection, uint64_t epoch) {
  connection_ = &connection;
  ++session_;
  if (std::exchange(epoch_, epoch) != epoch) blocks_.clear();
  for (auto& [id, entry] : entries_) {
    if (entry.listener || entry.epoch == epoch) Announce(id, entry);
  }
}

void WholeSession::EndSession() {
  connection_ = nullptr;
  tether_.reset();
  small_staging_ = {};
  for (auto& [id, entry] : entries_) {
    entry.staging_number = 0;
    if (entry.listener) entry.listener(WholeWait());
  }
}

void WholeSession::OnNotice(const WholeNotice& notice) {
  Entry* const entry = Find(notice.whole);
  if (entry == nullptr) return;
  if (const auto* place = std::get_if<WholePlace>(&notice.says))
    return OnResident(notice.whole, *entry, *place);
  if (!entry->listener) return;
  if (const auto* wait = std::get_if<WholeWait>(&notice.says)) entry->listener(*wait);
  if (std::holds_alternative<PrepareWhole>(notice.says)) entry->listener(Prepare{session_});
  if (const auto* part = std::get_if<WholePart>(&notice.says)) OnPart(notice.whole, *entry, *part);
  if (const auto* refusal = std::get_if<Status>(&notice.says)) Finish(*entry, *refusal);
}

void WholeSession::OnPart(uint64_t id, Entry& entry, const WholePart& part) {
  if (std::exchange(entry.staging_number, part.staging) != part.staging) {
    entry.parts.clear();
    entry.staging = small_staging_.first == part.staging ? small_staging_.second : nullptr;
    if (!entry.staging) {
      connection_->Ask(field::side_message::kRequestWholeStaging, part.staging,
                       [this, id, number = part.staging](SidePacket grant) {
                         Entry* const asking = Find(id);
                         if (asking != nullptr && asking->staging_number == number)
                           OnStaging(*asking, std::move(grant));
                         return OkStatus();
                       });
    }
  }
  if (entry.staging) {
    entry.listener(Stage{session_, part, entry.staging});
  } else {
    entry.parts.push_back(part);
  }
}

// It is declined if another client has been chosen meanwhile.
void WholeSession::OnStaging(Entry& entry, SidePacket grant) {
  if (grant.declined || !entry.listener) return;
  Result<SharedMemory> memory = SharedMemory::Map(std::move(grant.memory.fd), grant.memory.bytes);
  if (!memory.ok()) return Finish(entry, memory.status());
  entry.staging = std::make_shared<SharedMemory>(*std::move(memory));
  if (grant.memory.bytes == kSmallWholeStagingBytes)
    small_staging_ = {entry.staging_number, entry.staging};
  for (const WholePart& part : std::exchange(entry.parts, {}))
    entry.listener(Stage{session_, part, entry.staging});
}

void WholeSession::OnResident(uint64_t id, Entry& entry, const WholePlace& place) {
  if (!entry.listener) {
    if (entry.tether) entry.tether = TetherOfSession();
    return;
  }
  const auto known = blocks_.find(place.block);
  std::shared_ptr<const Block> block = known == blocks_.end() ? nullptr : known->second.lock();
  if (block || !imports_) return Deliver(entry, place, std::move(block));
  TetherOfSession();  // The badge is to come first.
  connection_->Ask(field::side_message::kRequestBlock, id, [this, id, place](SidePacket grant) {
    Entry* const asking = Find(id);
    if (asking != nullptr && asking->listener) OnBlock(*asking, place, std::move(grant));
    return OkStatus();
  });
}

void WholeSession::OnBlock(Entry& entry, const WholePlace& place, SidePacket grant) {
  if (grant.declined) return Finish(entry, *grant.declined);
  Result<PrivateFd> fd = PrivateFd::Open([&] { return std::move(grant.memory.fd); });
  if (!fd.ok()) return Finish(entry, fd.status());
  auto block = std::make_shared<const Block>(
      Block{*std::move(fd), grant.memory.bytes, grant.memory.type_index});
  if (!place.dedicated) {
    std::erase_if(blocks_, [](const auto& known) { return known.second.expired(); });
    // Another opening may have fetched it meanwhile.
    if (auto first = blocks_.try_emplace(place.block, block).first->second.lock())
      block = std::move(first);
  }
  Deliver(entry, place, std::move(block));
}

void WholeSession::Deliver(Entry& entry, const WholePlace& place,
                           std::shared_ptr<const Block> block) {
  entry.whole.memory = place.dedicated ? WholeMemory::kOwn : WholeMemory::kBlock;
  entry.epoch = epoch_;
  entry.tether = TetherOfSession();
  if (!place.dedicated) entry.block = block;
  Finish(entry, Resident{place, std::move(block)});
}

void WholeSession::Finish(Entry& entry, Event event) {
  entry.staging.reset();
  std::exchange(entry.listener, nullptr)(std::move(event));
}

std::shared_ptr<const WholeSession::Tether> WholeSession::TetherOfSession() {
  if (tether_) return tether_;
  tether_ = std::make_shared<Tether>(Tether{connection_->side_socket()});
  if (imports_) {
    connection_->Ask(field::side_message::kRequestBadge, 1, [this](SidePacket grant) -> Status {
      ASSIGN_OR_RETURN(tether_->badge, PrivateFd::Open([&] { return std::move(grant.memory.fd); }));
      return OkStatus();
    });
  }
  return tether_;
}

}  // namespace tessera
