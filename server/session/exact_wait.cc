#include "server/session/exact_wait.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tessera {
namespace {

constexpr size_t kMostNames = 4;

std::string Listed(std::vector<std::string> names) {
  if (names.size() > kMostNames) {
    names[kMostNames - 1] = absl::StrCat(names.size() - kMostNames + 1, " others");
    names.resize(kMostNames);
  }
  return absl::StrJoin(names, ", ");
}

// Those whose frames may still see the slots that it needs, or who keep an atlas that has to go.
std::vector<std::string> SlotHolders(ClientId client, const Core& core,
                                     const ClientTable& clients) {
  std::bitset<kMaxAtlases> retired;
  for (uint32_t id = 0; id < kMaxAtlases; ++id)
    retired[id] = core.pool().atlas(AtlasId{id}).state == SlotPool::AtlasState::kRetired;
  const bool lacks_slots =
      core.fills().short_of_slots(client) || core.views().view(client).waiting_bytes > 0;
  std::vector<std::string> names;
  for (const ConnectedClient& other : clients.clients()) {
    const bool sees_slots =
        other.has_slots() && !core.views().view(other.id).unacknowledged.empty();
    if (lacks_slots && (sees_slots || (other.side->imports() & retired).any()))
      names.push_back(other.side->Describe());
  }
  return names;
}

}  // namespace

std::string DescribeWait(ClientId client, const ExactWait& wait, const Core& core, Catalog& catalog,
                         const ClientTable& clients) {
  std::vector<std::string> names(wait.holders.size());
  std::ranges::transform(wait.holders, names.begin(),
                         [&](ClientId holder) { return clients.NameOf(holder); });
  switch (wait.cause) {
    case ExactWait::Cause::kHolds:
      if (core.atlases().loan() == 0)
        return "does not fit beside the pins or exact sets of " + Listed(names);
      for (const ConnectedClient& other : clients.clients()) {
        if (!other.session && core.wholes().BytesOf(other.side->holder()) > 0)
          names.push_back(other.side->Describe());
      }
      return "does not fit beside the whole textures, pins or exact sets of " + Listed(names);
    case ExactWait::Cause::kTurn:
      return "waits for its turn behind " + Listed(names);
    case ExactWait::Cause::kSource: {
      const std::string& name = catalog.source(wait.page.texture()).name();
      const Status& failure = catalog.last_failure(wait.page.texture());
      return absl::StrCat(
          "waits for ", name.empty() ? "a private texture" : name,
          failure.ok() ? ", whose source does not answer" : ": " + failure.message());
    }
    case ExactWait::Cause::kReads: {
      const std::string& name = catalog.source(wait.page.texture()).name();
      return "waits for its pages to load from " + (name.empty() ? "a private texture" : name);
    }
    case ExactWait::Cause::kPages:
      break;
  }
  names = SlotHolders(client, core, clients);
  return names.empty() ? "waits for its pages to load"
                       : "waits for slots to be let go by " + Listed(names);
}

}  // namespace tessera
