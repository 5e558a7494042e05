#include "common/base/status.h"

#include <system_error>

namespace tessera {
namespace {

ErrorCode CodeOf(int error) {
  switch (error) {
    case ENOENT:
    case ENODEV:
    case ENXIO:
    case ESRCH:
      return ErrorCode::kNotFound;
    case EACCES:
    case EPERM:
    case EROFS:
      return ErrorCode::kPermissionDenied;
    case EEXIST:
      return ErrorCode::kAlreadyExists;
    case EDQUOT:
    case EMFILE:
    case ENFILE:
    case ENOBUFS:
    case ENOMEM:
    case ENOSPC:
      return ErrorCode::kResourceExhausted;
    case EINVAL:
    case ENAMETOOLONG:
    case ESPIPE:
      return ErrorCode::kInvalidArgument;
    case EBADF:
    case EISDIR:
    case ENOTDIR:
      return ErrorCode::kFailedPrecondition;
    case EAGAIN:
    case ECONNREFUSED:
    case ECONNRESET:
    case ENOTCONN:
    case EPIPE:
      return ErrorCode::kUnavailable;
    default:
      return ErrorCode::kUnknown;
  }
}

}  // namespace

Status AbortedError(std::string message) { return {ErrorCode::kAborted, std::move(message)}; }
Status AlreadyExistsError(std::string message) {
  return {ErrorCode::kAlreadyExists, std::move(message)};
}
Status CancelledError(std::string message) { return {ErrorCode::kCancelled, std::move(message)}; }
Status DataLossError(std::string message) { return {ErrorCode::kDataLoss, std::move(message)}; }
Status DeadlineExceededError(std::string message) {
  return {ErrorCode::kDeadlineExceeded, std::move(message)};
}
Status FailedPreconditionError(std::string message) {
  return {ErrorCode::kFailedPrecondition, std::move(message)};
}
Status InternalError(std::string message) { return {ErrorCode::kInternal, std::move(message)}; }
Status InvalidArgumentError(std::string message) {
  return {ErrorCode::kInvalidArgument, std::move(message)};
}
Status NotFoundError(std::string message) { return {ErrorCode::kNotFound, std::move(message)}; }
Status OutOfRangeError(std::string message) { return {ErrorCode::kOutOfRange, std::move(message)}; }
Status PermissionDeniedError(std::string message) {
  return {ErrorCode::kPermissionDenied, std::move(message)};
}
Status ResourceExhaustedError(std::string message) {
  return {ErrorCode::kResourceExhausted, std::move(message)};
}
Status UnauthenticatedError(std::string message) {
  return {ErrorCode::kUnauthenticated, std::move(message)};
}
Status UnavailableError(std::string message) {
  return {ErrorCode::kUnavailable, std::move(message)};
}
Status UnimplementedError(std::string message) {
  return {ErrorCode::kUnimplemented, std::move(message)};
}
Status UnknownError(std::string message) { return {ErrorCode::kUnknown, std::move(message)}; }

Status ErrnoError(int error, const std::string& what) {
  return {CodeOf(error), what + ": " + std::generic_category().message(error)};
}

Status Annotate(const Status& status, const std::string& context) {
  return status.ok() ? status : Status(status.code(), context + ": " + status.message());
}

}  // namespace tessera
