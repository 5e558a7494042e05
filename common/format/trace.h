// Page traces: which pages enter and leave each client's view, frame by frame. docs/eviction.md
// describes the format.
#ifndef TESSERA_COMMON_FORMAT_TRACE_H_
#define TESSERA_COMMON_FORMAT_TRACE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/format/texture_layout.h"

namespace tessera {

inline constexpr std::string_view kTraceMagic = "tessera-trace";
inline constexpr uint32_t kTraceVersion = 2;
inline constexpr uint32_t kTraceFramesPerSecond = 60;

struct TraceEvent {
  PageKey page;  // Its texture is an index into Trace::textures.
  bool enters = false;

  bool operator==(const TraceEvent&) const = default;
};

// One line: what changes in one client's view.
struct TraceStep {
  uint32_t frame = 0;
  uint32_t client = 0;
  std::vector<TraceEvent> events;

  bool operator==(const TraceStep&) const = default;
};

// In a parsed trace, frames never go back, every page exists, and a page enters only a view that
// lacks it and leaves only one that has it.
struct Trace {
  std::vector<TextureLayout> textures;
  std::vector<TraceStep> steps;
  // Clients are renumbered from 0, in the order in which they appear.
  uint32_t client_count = 0;
};

// Safe on untrusted input. An error names its line.
Result<Trace> ParseTrace(std::string_view text);
// The file is plain or gzipped.
Result<Trace> ReadTrace(const std::string& path);

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_TRACE_H_
