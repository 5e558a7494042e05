#ifndef TESSERA_TOOLS_LOAD_RUN_PATTERNS_H_
#define TESSERA_TOOLS_LOAD_RUN_PATTERNS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/format/trace.h"

namespace tessera::load {

enum class Pattern : uint8_t {
  kLocality,
  kLoop,
  kFlyThrough,
  kTeleport,
  kRandom,
  kFlood,
  kStill,
  kTrace,
};

const char* NameOf(Pattern pattern);
std::string PatternNames();
Result<Pattern> PatternNamed(const std::string& name);

// The pages that a client sees in a frame, sorted, with the scene's texture numbers. Frames may be
// skipped but never go back. The result is good until the next call.
using Camera = std::function<const std::vector<PageKey>&(uint64_t frame)>;

struct CameraOptions {
  Pattern pattern = Pattern::kStill;
  uint32_t textures = 1;  // All of one layout, side by side.
  uint32_t view_pages = 0;
  uint32_t period = 0;  // In frames.
  uint64_t seed = 0;
};

// Both refer to their first argument for as long as they live.
Camera PatternCamera(const TextureLayout& layout, const CameraOptions& options);
// Starts again when the trace ends.
Camera TraceCamera(const Trace& trace, uint32_t client);

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_PATTERNS_H_
