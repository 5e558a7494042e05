#ifndef TESSERA_CLIENT_RETIRED_FRAME_H_
#define TESSERA_CLIENT_RETIRED_FRAME_H_

#include <chrono>
#include <cstdint>
#include <vector>

#include "common/format/page_key.h"
#include "tessera/tessera.h"

namespace tessera {

// A page that shaders asked for. Untrusted: they may have been given any texture index.
struct Mark {
  PageKey page;
  uint32_t coverage;
};

struct RetiredFrame {
  uint64_t number = 0;
  uint64_t version = 0;  // Of the page table that it saw.
  Feedback feedback = Feedback::kNone;
  bool degraded = false;
  bool overflowed = false;  // Some marks found no room. The next frames have more.
  std::vector<Mark> marks;
};

// The clock of the page table's arrival times.
inline uint32_t NowMs() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

}  // namespace tessera

#endif  // TESSERA_CLIENT_RETIRED_FRAME_H_
