#include "server/inspect/inspector.h"

#include "absl/strings/str_cat.h"
#include "server/inspect/events.h"
#include "server/inspect/explain.h"
#include "server/inspect/snapshots.h"
#include "server/inspect/standard_services.h"
#include "server/inspect/status.h"

namespace tessera {
namespace {

Status Apply(const v1::Settings& settings, int socket, const Inspected& daemon) {
  if (!Access::IsOwner(socket)) {
    return PermissionDeniedError("only the daemon's own user may change its settings");
  }
  for (const auto& [label, weight] : settings.weights()) {
    if (!(weight >= kMinWeight && weight <= kMaxWeight)) {
      return InvalidArgumentError(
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
  return OkStatus();
}

}  // namespace

struct Inspector::Parts {
  Router router;
  LabelBook departed;
  std::optional<Inspected> daemon;
  std::optional<EventStreams> events;
};

Inspector::Inspector() : parts_(std::make_unique<Parts>()) {}

Inspector::~Inspector() = default;

grpc::AsyncGenericService* Inspector::service() { return parts_->router.service(); }

void Inspector::Start(grpc::ServerCompletionQueue& queue, EventLoop& loop, Inspected inspected) {
  const Inspected& daemon = parts_->daemon.emplace(std::move(inspected));
  EventStreams& events = parts_->events.emplace(daemon.core, loop);
  LabelBook& departed = parts_->departed;
  daemon.clients.on_session_ending = [&](const ClientTable::Client& client) {
    departed.Add(client.peer->label, daemon.core.views().view(*client.id));
  };

  Router& router = parts_->router;
  const std::string service = "/tessera.v1.Inspector/";
  const auto add_query = [&]<typename Request, typename Response>(
                             const char* name,
                             Response (*query)(const Inspected&, const Request&)) {
    router.Add<Request>(service + name, Router::Kind::kUnary,
                        [&daemon, query](const Request& request, Router::Call& /*call*/) {
                          return query(daemon, request);
                        });
  };
  add_query("ListTextures", ListTextures);
  add_query("ListPages", ListPages);
  add_query("ListSlots", ListSlots);
  add_query("Explain", Explain);

  using StatusAnswer = Result<v1::DaemonStatus>;
  router.Add<v1::StatusRequest>(service + "GetStatus", Router::Kind::kUnary,
                                [&](const auto& /*request*/, Router::Call& /*call*/) {
                                  return StatusAnswer(StatusOf(daemon, departed));
                                });
  router.Add<v1::Settings>(service + "Set", Router::Kind::kUnary,
                           [&](const v1::Settings& settings, Router::Call& call) -> StatusAnswer {
                             RETURN_IF_ERROR(Apply(settings, call.socket(), daemon));
                             return StatusOf(daemon, departed);
                           });
  router.Add<v1::WatchRequest>(service + "Watch", Router::Kind::kStream,
                               std::bind_front(&EventStreams::Add, &events));
  AddStandardServices(router);
  router.Start(queue, loop);
}

}  // namespace tessera
