#include "server/inspect/advice.h"

#include <map>

#include "absl/strings/str_format.h"
#include "common/base/byte_size.h"
#include "common/base/text.h"
#include "server/residency/outcome.h"

namespace tessera {
namespace {

// A few wasted uploads are normal.
bool IsNotable(uint64_t count, uint64_t of) { return count >= 16 && count >= of / 10; }

uint64_t CountOf(Outcome outcome, const v1::DaemonStatus& status) {
  return status.results().at(kOutcomeNames[Raw(outcome)]);
}

void AdviseOnOutcomes(const Status& last_failure, v1::DaemonStatus& status) {
  if (const uint64_t failed = CountOf(Outcome::kUploadFailed, status); failed > 0) {
    status.add_advice(absl::StrFormat(
        "Check the data: %d uploads failed (UploadFailed), and such pages stay blurry. Run "
        "tessera-bake --verify on a file, or look at the producer. The last cause: %s",
        failed, Printable(last_failure.message())));
  }
  if (const uint64_t reused = CountOf(Outcome::kReusedPhysicalPage, status); reused > 0) {
    status.add_advice(absl::StrFormat(
        "Check the budget: %d uploads lost their slots on the way (ReusedPhysicalPage), because "
        "atlases were given up for another format or a lower budget.",
        reused));
  }
  if (IsNotable(status.reuploads(), status.uploads())) {
    status.add_advice(absl::StrFormat(
        "Raise the budget: %d of %d uploads brought back a page that had been evicted.",
        status.reuploads(), status.uploads()));
  }
  if (const uint64_t stale = CountOf(Outcome::kStaleRequest, status);
      IsNotable(stale, CountOf(Outcome::kCommitted, status))) {
    status.add_advice(absl::StrFormat(
        "Check the scheduling: %d pages were out of date before they arrived (StaleRequest). They "
        "are invalidated faster than they are produced; invalidate less often, or smaller regions.",
        stale));
  }
}

void AdviseOnClients(v1::DaemonStatus& status) {
  uint64_t waiting = 0;
  uint32_t clients = 0;
  const v1::ClientStatus* worst = nullptr;
  for (const v1::ClientStatus& client : status.clients()) {
    if (client.waiting_bytes() == 0) continue;
    waiting += client.waiting_bytes();
    ++clients;
    if (worst == nullptr || client.mip_bias() > worst->mip_bias()) worst = &client;
  }
  if (worst != nullptr) {
    status.add_advice(absl::StrFormat(
        "Raise the budget, or a weight: %s of wanted pages wait for room, in %d of %d clients. The "
        "worst off is %s (pid %d), with a mip bias of %d.",
        FormatByteSize(waiting), clients, status.clients_size(), worst->label(), worst->pid(),
        worst->mip_bias()));
  }
  if (status.revocations() > 0) {
    status.add_advice(absl::StrFormat(
        "Look for a frozen client: %d sessions were ended for not answering while others needed "
        "their slots. The daemon's log names them.",
        status.revocations()));
  }
}

void ListExactWaits(v1::DaemonStatus& status) {
  for (const v1::ClientStatus& client : status.clients()) {
    if (!client.has_exact_wait()) continue;
    status.add_advice(absl::StrFormat("The exact frame of %s (pid %d) %s, for %.1f s so far.",
                                      client.label(), client.pid(), client.exact_wait().reason(),
                                      client.exact_wait().seconds()));
  }
}

void AdviseOnAtlases(v1::DaemonStatus& status) {
  std::map<std::string, uint64_t> held;
  for (const v1::AtlasStatus& atlas : status.atlases()) {
    if (atlas.state() != "retired") continue;
    for (const std::string& importer : atlas.importers()) held[importer] += atlas.bytes();
  }
  for (const auto& [importer, bytes] : held) {
    status.add_advice(absl::StrFormat(
        "%s still holds %s of retired atlases, which count against the budget until it lets go or "
        "ends.",
        importer, FormatByteSize(bytes)));
  }
  for (const v1::EarlierHolder& holder : status.earlier_holders()) {
    status.add_advice(
        absl::StrFormat("%s still holds up to %s of an earlier daemon's pool, which takes GPU "
                        "memory beside this pool until it lets go or ends.",
                        holder.name(), FormatByteSize(holder.bytes())));
  }
}

}  // namespace

void AddAdvice(const Status& last_failure, v1::DaemonStatus& status) {
  AdviseOnOutcomes(last_failure, status);
  AdviseOnClients(status);
  ListExactWaits(status);
  AdviseOnAtlases(status);
}

}  // namespace tessera
