#include "server/inspect/standard_services.h"

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <array>

#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1/reflection.pb.h"

namespace tessera {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;

constexpr std::array kServices = {"grpc.health.v1.Health", "grpc.reflection.v1.ServerReflection",
                                  "tessera.v1.Inspector", "tessera.v1.Residency"};

// The loop that answers is the one that serves pages, and it ends if the GPU fails. So to answer at
// all is to be healthy.
Result<HealthCheckResponse> WatchHealth(const HealthCheckRequest& request, Router::Call& /*call*/) {
  const bool known = request.service().empty() ||
                     std::count(kServices.begin(), kServices.end(), request.service()) > 0;
  HealthCheckResponse response;
  response.set_status(known ? HealthCheckResponse::SERVING : HealthCheckResponse::SERVICE_UNKNOWN);
  return response;
}

Result<HealthCheckResponse> CheckHealth(const HealthCheckRequest& request, Router::Call& call) {
  ASSIGN_OR_RETURN(HealthCheckResponse response, WatchHealth(request, call));
  if (response.status() == HealthCheckResponse::SERVING) return response;
  return NotFoundError("there is no service " + request.service());
}

Result<ServerReflectionResponse> Reflect(const ServerReflectionRequest& request,
                                         Router::Call& /*call*/) {
  ServerReflectionResponse response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const char* name : kServices)
      response.mutable_list_services_response()->add_service()->set_name(name);
    return response;
  }
  const google::protobuf::DescriptorPool& pool =
      *google::protobuf::DescriptorPool::generated_pool();
  if (const google::protobuf::FileDescriptor* file =
          request.has_file_by_filename()
              ? pool.FindFileByName(request.file_by_filename())
              : pool.FindFileContainingSymbol(request.file_containing_symbol())) {
    google::protobuf::FileDescriptorProto description;
    file->CopyTo(&description);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        description.SerializeAsString());
  } else {
    response.mutable_error_response()->set_error_code(static_cast<int>(ErrorCode::kNotFound));
    response.mutable_error_response()->set_error_message("no such file, symbol or extension");
  }
  return response;
}

}  // namespace

void AddStandardServices(Router& router) {
  router.Add<HealthCheckRequest>("/grpc.health.v1.Health/Check", Router::Kind::kUnary, CheckHealth);
  router.Add<HealthCheckRequest>("/grpc.health.v1.Health/Watch", Router::Kind::kStream,
                                 WatchHealth);
  // Older clients ask by the earlier name, with the same messages.
  for (const std::string version : {"v1", "v1alpha"}) {
    router.Add<ServerReflectionRequest>(
        "/grpc.reflection." + version + ".ServerReflection/ServerReflectionInfo",
        Router::Kind::kDialogue, Reflect);
  }
}

}  // namespace tessera
