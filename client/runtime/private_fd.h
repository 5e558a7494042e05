// What lets the library survive its host's fork().
#ifndef TESSERA_CLIENT_RUNTIME_PRIVATE_FD_H_
#define TESSERA_CLIENT_RUNTIME_PRIVATE_FD_H_

#include <cstdint>
#include <functional>

#include "common/base/file.h"

namespace tessera {

// A descriptor that a forked child does not keep. The daemon learns of a client's death from its
// sockets' closing, which a child with copies of them would put off for as long as it lives.
class PrivateFd {
 public:
  // No fork comes between `open`, which must not block, and the result's being known here.
  static Result<PrivateFd> Open(const std::function<Result<UniqueFd>()>& open);

  PrivateFd() = default;
  PrivateFd(PrivateFd&&) = default;
  PrivateFd& operator=(PrivateFd&&) = default;
  ~PrivateFd();

  int get() const { return fd_.get(); }

 private:
  UniqueFd fd_;
};

// Differs in a forked child from what it was in the parent. The child has none of the library's
// threads, so it must neither use nor destroy what was made before.
uint64_t ForkGeneration();

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_PRIVATE_FD_H_
