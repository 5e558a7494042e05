// Between absl::Status and the public API's Status.
#ifndef TESSERA_COMMON_STATUS_BRIDGE_H_
#define TESSERA_COMMON_STATUS_BRIDGE_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "tessera/status.h"

namespace tessera {

inline Status ToPublic(const absl::Status& status) {
  return {static_cast<ErrorCode>(status.code()), std::string(status.message())};
}

template <typename T>
Result<T> ToPublic(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  return ToPublic(result.status());
}

inline absl::Status ToAbsl(const Status& status) {
  return {static_cast<absl::StatusCode>(status.code()), status.message()};
}

template <typename T>
absl::StatusOr<T> ToAbsl(Result<T> result) {
  if (result.ok()) return *std::move(result);
  return ToAbsl(result.status());
}

}  // namespace tessera

#endif  // TESSERA_COMMON_STATUS_BRIDGE_H_
