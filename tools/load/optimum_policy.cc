#include "tools/load/optimum_policy.h"

#include <algorithm>

namespace tessera {

OptimumPolicy::OptimumPolicy(const Trace& trace, const uint32_t& frame) : frame_(frame) {
  for (const TraceStep& step : trace.steps) {
    for (const TraceEvent& event : step.events) {
      if (event.enters) entries_[event.page].push_back(step.frame);
    }
  }
}

void OptimumPolicy::Load(ShapeId /*shape*/, SlotId slot, PageKey page, uint32_t /*layer*/) {
  contents_[slot].page = page;
}

void OptimumPolicy::Insert(ShapeId shape, SlotId slot) {
  Content& content = contents_[slot];
  const std::vector<uint32_t>& frames = entries_[content.page];
  const auto next = std::ranges::upper_bound(frames, frame_);
  content.next_needed = next == frames.end() ? UINT32_MAX : *next;
  cached_[shape].insert({content.next_needed, slot});
}

void OptimumPolicy::Erase(ShapeId shape, SlotId slot, Departure /*departure*/) {
  cached_[shape].erase({contents_[slot].next_needed, slot});
}

SlotId OptimumPolicy::Victim(ShapeId shape) { return cached_[shape].rbegin()->second; }

}  // namespace tessera
