#include "tools/ctl/status_text.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "common/byte_size.h"
#include "tools/ctl/table.h"

namespace tessera::ctl {
namespace {

using absl::StrCat;

std::string Summary(const v1::DaemonStatus& status) {
  return absl::StrFormat(
      "tesserad %s (pid %d) on %s, policy %s, up %s\n"
      "Pool      %s of %s, %d pages of %d textures; staging %s\n"
      "Requests  %d, of which %s were hits\n"
      "Uploads   %d (%s), %d evictions, %d displacements, %d revocations\n"
      "Results   %s\n",
      status.version(), status.pid(), status.device(), status.policy(),
      absl::FormatDuration(absl::Seconds(static_cast<int64_t>(status.uptime_seconds()))),
      FormatByteSize(status.pool_bytes()), FormatByteSize(status.budget_bytes()),
      status.resident_pages(), status.textures(), FormatByteSize(status.staging_bytes()),
      status.hits() + status.misses(), FormatShare(status.hits(), status.hits() + status.misses()),
      status.uploads(), FormatByteSize(status.uploaded_bytes()), status.evictions(),
      status.displacements(), status.revocations(),
      absl::StrJoin(
          std::map<std::string, uint64_t>(status.results().begin(), status.results().end()), ", ",
          absl::PairFormatter(" ")));
}

std::string Clients(const v1::DaemonStatus& status) {
  std::vector<std::vector<std::string>> rows = {
      {"PID", "WEIGHT", "WANTED", "CHARGED", "WAITING", "BIAS", "HITS", "CLIENT"}};
  for (const v1::ClientStatus& client : status.clients()) {
    rows.push_back({StrCat(client.pid()), StrCat(client.weight()),
                    FormatByteSize(client.wanted_bytes()), FormatByteSize(client.charged_bytes()),
                    FormatByteSize(client.waiting_bytes()), StrCat(client.mip_bias()),
                    FormatShare(client.hits(), client.hits() + client.misses()), client.label()});
  }
  return rows.size() == 1 ? "No clients.\n" : FormatTable(rows);
}

std::string RetiredAtlases(const v1::DaemonStatus& status) {
  std::string text;
  for (const v1::AtlasStatus& atlas : status.atlases()) {
    if (atlas.state() != "retired" || atlas.importers().empty()) continue;
    absl::StrAppendFormat(&text, "Retired atlas %d (%s) is still held by %s.\n", atlas.id(),
                          FormatByteSize(atlas.bytes()), absl::StrJoin(atlas.importers(), ", "));
  }
  return text;
}

}  // namespace

std::string StatusText(const v1::DaemonStatus& status) {
  return StrCat(Summary(status), "\n", Clients(status), RetiredAtlases(status));
}

}  // namespace tessera::ctl
