// Making and passing on the Status and Result of tessera/status.h. The whole project uses those
// two, because the library may not bind Abseil's symbols in its host.
#ifndef TESSERA_COMMON_BASE_STATUS_H_
#define TESSERA_COMMON_BASE_STATUS_H_

#include <cerrno>
#include <string>
#include <utility>

#include "tessera/status.h"

#define RETURN_IF_ERROR(expression)                                                  \
  do {                                                                               \
    if (::tessera::Status status_to_return = (expression); !status_to_return.ok()) { \
      return status_to_return;                                                       \
    }                                                                                \
  } while (false)

#define TESSERA_JOIN_AGAIN(a, b) a##b
#define TESSERA_JOIN(a, b) TESSERA_JOIN_AGAIN(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TESSERA_ASSIGN_OR_RETURN(holder, target, expression) \
  auto holder = (expression);                                \
  if (!holder.ok()) return holder.status();                  \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSIGN_OR_RETURN(target, expression) \
  TESSERA_ASSIGN_OR_RETURN(TESSERA_JOIN(status_or_, __LINE__), target, expression)

namespace tessera {

inline Status OkStatus() { return {}; }

[[gnu::cold]] Status AbortedError(std::string message);
[[gnu::cold]] Status AlreadyExistsError(std::string message);
[[gnu::cold]] Status CancelledError(std::string message);
[[gnu::cold]] Status DataLossError(std::string message);
[[gnu::cold]] Status DeadlineExceededError(std::string message);
[[gnu::cold]] Status FailedPreconditionError(std::string message);
[[gnu::cold]] Status InternalError(std::string message);
[[gnu::cold]] Status InvalidArgumentError(std::string message);
[[gnu::cold]] Status NotFoundError(std::string message);
[[gnu::cold]] Status OutOfRangeError(std::string message);
[[gnu::cold]] Status PermissionDeniedError(std::string message);
[[gnu::cold]] Status ResourceExhaustedError(std::string message);
[[gnu::cold]] Status UnauthenticatedError(std::string message);
[[gnu::cold]] Status UnavailableError(std::string message);
[[gnu::cold]] Status UnimplementedError(std::string message);
[[gnu::cold]] Status UnknownError(std::string message);

inline bool IsCancelled(const Status& status) { return status.code() == ErrorCode::kCancelled; }
inline bool IsFailedPrecondition(const Status& status) {
  return status.code() == ErrorCode::kFailedPrecondition;
}
inline bool IsNotFound(const Status& status) { return status.code() == ErrorCode::kNotFound; }
inline bool IsPermissionDenied(const Status& status) {
  return status.code() == ErrorCode::kPermissionDenied;
}
inline bool IsResourceExhausted(const Status& status) {
  return status.code() == ErrorCode::kResourceExhausted;
}
inline bool IsUnavailable(const Status& status) { return status.code() == ErrorCode::kUnavailable; }

// "<what>: <the error's description>", by default of the current errno.
Status ErrnoError(int error, const std::string& what);
inline Status ErrnoError(const std::string& what) { return ErrnoError(errno, what); }

// Puts "<context>: " before an error's message.
Status Annotate(const Status& status, const std::string& context);

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_STATUS_H_
