#include "server/rpc/inspector.h"

#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/format.h"
#include "common/status.h"
#include "server/rpc/unary_call.h"
#include "tessera/v1/inspector.grpc.pb.h"

namespace tessera {
namespace {

void AddClients(const Inspected& daemon, v1::DaemonStatus& status) {
  for (const ClientTable::Client& client : daemon.clients.clients()) {
    if (!client.session) continue;
    const View& view = daemon.core.views().view(*client.id);
    v1::ClientStatus& added = *status.add_clients();
    added.set_id(Raw(*client.id));
    added.set_label(Printable(client.peer->label));
    added.set_pid(client.peer->pid);
    added.set_weight(view.weight);
    added.set_textures(client.session->texture_count());
    added.set_wanted_pages(view.want_count);
    added.set_wanted_bytes(view.wanted_bytes);
    added.set_charged_bytes(view.sponsored_bytes);
    added.set_waiting_bytes(view.waiting_bytes);
    added.set_mip_bias(view.Bias());
    added.set_hits(view.hits);
    added.set_misses(view.misses);
  }
}

void AddAtlases(const Inspected& daemon, v1::DaemonStatus& status) {
  constexpr std::array kStateNames = {"", "live", "draining", "retired"};
  for (uint32_t id = 0; id < kMaxAtlases; ++id) {
    const SlotPool::Atlas& atlas = daemon.core.pool().atlas(AtlasId{id});
    if (atlas.state == SlotPool::AtlasState::kAbsent) continue;
    v1::AtlasStatus& added = *status.add_atlases();
    added.set_id(id);
    added.set_format(InfoOf(atlas.plan.shape.format).name);
    added.set_edge(atlas.plan.shape.edge);
    added.set_columns(atlas.plan.columns);
    added.set_rows(atlas.plan.rows);
    added.set_bytes(atlas.bytes);
    added.set_state(kStateNames[Raw(atlas.state)]);
    added.set_busy_slots(atlas.busy);
    added.set_free_slots(atlas.free);
    for (const ClientTable::Client& client : daemon.clients.clients()) {
      if (client.peer->imports[id]) added.add_importers(Printable(client.peer->Describe()));
    }
  }
}

v1::DaemonStatus StatusOf(const Inspected& daemon) {
  const Counters& counters = daemon.core.counters();
  v1::DaemonStatus status;
  status.set_version(TESSERA_VERSION);
  status.set_device(daemon.device.name());
  status.set_policy(daemon.config.policy);
  status.set_pid(getpid());
  status.set_uptime_seconds(std::chrono::duration<double>(Clock::now() - daemon.started).count());
  status.set_budget_bytes(daemon.core.atlases().budget());
  status.set_pool_bytes(daemon.core.atlases().allocated());
  status.set_staging_bytes(daemon.staging_bytes());
  status.set_resident_pages(daemon.core.ledger().resident_pages());
  status.set_textures(daemon.catalog.size());
  status.set_hits(counters.hits);
  status.set_misses(counters.misses);
  status.set_uploads(counters.uploads);
  status.set_uploaded_bytes(counters.uploaded_bytes);
  status.set_merged_bytes(counters.merged_bytes);
  status.set_copy_regions(daemon.uploader.regions());
  status.set_evictions(counters.evictions);
  status.set_displacements(counters.displacements);
  status.set_revocations(daemon.clients.revocations());
  for (size_t i = 0; i < kOutcomeNames.size(); ++i)
    (*status.mutable_results())[kOutcomeNames[i]] = counters.outcomes[i];
  AddClients(daemon, status);
  AddAtlases(daemon, status);
  return status;
}

absl::Status Apply(const v1::Settings& settings, const grpc::ServerContext& context,
                   Inspected& daemon) {
  // The daemon accepts the connections itself, and gRPC names each by its fd.
  const std::string peer = context.peer();
  if (int fd = -1; !absl::SimpleAtoi(absl::StripPrefix(peer, "fd:"), &fd) || !Access::IsOwner(fd)) {
    return absl::PermissionDeniedError("only the daemon's own user may change its settings");
  }
  for (const auto& [label, weight] : settings.weights()) {
    if (!(weight >= kMinWeight && weight <= kMaxWeight)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the weight of ", label, " must be from ", kMinWeight, " to ", kMaxWeight));
    }
  }
  if (settings.has_budget_bytes()) {
    RETURN_IF_ERROR(CheckBudget(settings.budget_bytes()));
    RETURN_IF_ERROR(daemon.core.SetBudget(settings.budget_bytes()));
  }
  for (const auto& [label, weight] : settings.weights())
    daemon.config.clients.try_emplace(label, daemon.config.any_client).first->second.weight =
        weight;
  for (const ClientTable::Client& client : daemon.clients.clients()) {
    const ClientConfig& config = daemon.config.For(client.peer->label);
    if (client.session) daemon.core.Configure(*client.id, config.weight, config.caps);
  }
  return absl::OkStatus();
}

}  // namespace

struct Inspector::Parts {
  using Service = v1::Inspector::AsyncService;

  Service service;
  std::optional<Inspected> daemon;
  std::optional<UnaryMethod<v1::StatusRequest, v1::DaemonStatus>> get_status;
  std::optional<UnaryMethod<v1::Settings, v1::DaemonStatus>> set;
};

Inspector::Inspector() : parts_(std::make_unique<Parts>()) {}

Inspector::~Inspector() = default;

grpc::Service* Inspector::service() { return &parts_->service; }

void Inspector::Start(grpc::ServerCompletionQueue& queue, EventLoop& loop, Inspected inspected) {
  Inspected& daemon = parts_->daemon.emplace(std::move(inspected));
  parts_->get_status.emplace(
      parts_->service, &Parts::Service::RequestGetStatus, queue, loop,
      [&daemon](const auto& /*context*/, const auto& /*request*/) { return StatusOf(daemon); });
  parts_->set.emplace(parts_->service, &Parts::Service::RequestSet, queue, loop,
                      [&daemon](const grpc::ServerContext& context,
                                const v1::Settings& settings) -> absl::StatusOr<v1::DaemonStatus> {
                        RETURN_IF_ERROR(Apply(settings, context, daemon));
                        return StatusOf(daemon);
                      });
}

}  // namespace tessera
