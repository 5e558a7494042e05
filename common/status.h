// Early returns for absl::Status and absl::StatusOr.
#ifndef TESSERA_COMMON_STATUS_H_
#define TESSERA_COMMON_STATUS_H_

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RETURN_IF_ERROR(expression)                                             \
  do {                                                                          \
    if (absl::Status status_to_return = (expression); !status_to_return.ok()) { \
      return status_to_return;                                                  \
    }                                                                           \
  } while (false)

#define TESSERA_JOIN_AGAIN(a, b) a##b
#define TESSERA_JOIN(a, b) TESSERA_JOIN_AGAIN(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TESSERA_ASSIGN_OR_RETURN(holder, target, expression) \
  auto holder = (expression);                                \
  if (!holder.ok()) return std::move(holder).status();       \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSIGN_OR_RETURN(target, expression) \
  TESSERA_ASSIGN_OR_RETURN(TESSERA_JOIN(status_or_, __LINE__), target, expression)

namespace tessera {

// The current errno as "<what>: <its description>".
inline absl::Status ErrnoError(const std::string& what) { return absl::ErrnoToStatus(errno, what); }

// Puts "<context>: " before an error's message.
inline absl::Status Annotate(const absl::Status& status, const std::string& context) {
  if (status.ok()) return status;
  return {status.code(), context + ": " + std::string(status.message())};
}

}  // namespace tessera

#endif  // TESSERA_COMMON_STATUS_H_
