#ifndef TESSERA_CLIENT_CORE_RETIRED_FRAME_H_
#define TESSERA_CLIENT_CORE_RETIRED_FRAME_H_

#include <chrono>
#include <cstdint>
#include <vector>

#include "client/core/ids.h"
#include "common/base/clock.h"

namespace tessera {

// A page that shaders asked for. Untrusted: they may have been given any texture index.
struct Mark {
  ShaderPage page;
  uint32_t coverage;
};

// A frame that the GPU has finished, or that will never run.
struct RetiredFrame {
  uint64_t number = 0;
  TableVersion version{};
  Feedback feedback = Feedback::kNone;  // Also kNone if it was abandoned.
  bool degraded = false;
  bool overflowed = false;  // Some marks found no room. The next frames have more.
  std::vector<Mark> marks;
};

// The shaders' clock.
inline uint32_t ShaderTime(Clock::time_point time) {
  return time.time_since_epoch() / std::chrono::milliseconds(1);
}

}  // namespace tessera

#endif  // TESSERA_CLIENT_CORE_RETIRED_FRAME_H_
