#include "server/inspect/health.h"

namespace tessera {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

HealthCheckResponse HealthOf(const HealthCheckRequest& request) {
  const std::string& name = request.service();
  const bool known =
      name.empty() || name == "tessera.v1.Inspector" || name == "tessera.v1.Residency";
  HealthCheckResponse response;
  response.set_status(known ? HealthCheckResponse::SERVING : HealthCheckResponse::SERVICE_UNKNOWN);
  return response;
}

Result<HealthCheckResponse> Check(const HealthCheckRequest& request,
                                  const grpc::ServerContext& /*call*/) {
  HealthCheckResponse response = HealthOf(request);
  if (response.status() == HealthCheckResponse::SERVING) return response;
  return NotFoundError("there is no service " + request.service());
}

// The status never changes, so it is sent once.
class HealthWatch final : public StreamCall<HealthCheckRequest, HealthCheckResponse> {
 public:
  HealthWatch(Calls& all, Calls::Place place, Method method)
      : StreamCall(all, place, std::move(method)) {}

 private:
  void AwaitAnother(Calls& all, const Method& method) override { all.Await<HealthWatch>(method); }
  Status Start(const HealthCheckRequest& request) override {
    Send(HealthOf(request));
    return OkStatus();
  }
};

}  // namespace

void ServeHealth(grpc::health::v1::Health::AsyncService& service, Calls& calls) {
  using Service = grpc::health::v1::Health::AsyncService;
  calls.Await<UnaryCall<HealthCheckRequest, HealthCheckResponse>>(
      std::bind_front(&Service::RequestCheck, &service), Check);
  calls.Await<HealthWatch>(std::bind_front(&Service::RequestWatch, &service));
}

}  // namespace tessera
