// What can become of an upload, and the events that the core reports.
#ifndef TESSERA_SERVER_RESIDENCY_OUTCOME_H_
#define TESSERA_SERVER_RESIDENCY_OUTCOME_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "common/format/page_key.h"
#include "server/residency/ids.h"

namespace tessera {

enum class Outcome : uint8_t {
  kUploadQueued,
  kCommitted,
  kInvalidPage,          // No open texture has that page.
  kInvalidPhysicalPage,  // At queuing: no slot was to be had. The page is read again.
  kStaleRequest,         // Not the page's newest request, or one that was queued before.
  kMissingUpload,        // A completion for something that was not uploaded.
  kUploadFailed,         // The source or the copy failed.
  kReusedPhysicalPage,   // The slot was reclaimed while the upload was in flight.
};

inline constexpr std::array kOutcomeNames = {
    "UploadQueued", "Committed",     "InvalidPage",  "InvalidPhysicalPage",
    "StaleRequest", "MissingUpload", "UploadFailed", "ReusedPhysicalPage"};

struct Counters {
  std::array<uint64_t, kOutcomeNames.size()> outcomes{};
  uint64_t hits = 0;       // A client asked for a page that was resident.
  uint64_t misses = 0;     // ... that was not.
  uint64_t uploads = 0;    // Pages of which at least one layer was copied.
  uint64_t reuploads = 0;  // Those of them that had been evicted before.
  uint64_t uploaded_bytes = 0;
  uint64_t merged_bytes = 0;   // Not copied, because a slot had that content already.
  uint64_t evictions = 0;      // Cached pages that lost their slots.
  uint64_t displacements = 0;  // Wanted pages that were unmapped under pressure.

  uint64_t of(Outcome outcome) const { return outcomes[Raw(outcome)]; }
};

// How long misses took to be committed. Bucket i counts times of i bits, in microseconds.
struct Latencies {
  std::array<uint64_t, 26> buckets{};
  uint64_t sum_us = 0;

  void Add(uint32_t us) {
    ++buckets[std::min<size_t>(std::bit_width(us), buckets.size() - 1)];
    sum_us += us;
  }
};

struct PageEvent {
  enum class Kind : uint8_t { kRequested, kFillStarted, kOutcome, kEvicted, kDisplaced };

  Kind kind;
  PoolPage page;
  RequestNumber request{};
  Outcome outcome{};      // For kOutcome.
  SlotId slot = kNoSlot;  // Of the first layer, where the event has one.
  Generation generation{};
};

class PageObserver {
 public:
  virtual ~PageObserver() = default;
  virtual void OnPageEvent(const PageEvent& event) = 0;

  // Spreads neighbours evenly: 2^64 over the golden ratio.
  static uint64_t SampleHash(PageKey page) { return page.bits() * 0x9e3779b97f4a7c15; }

  // Asked before an event is made, so that one outside the sample costs next to nothing.
  bool Follows(PageKey page) {
    if (SampleHash(page) <= highest_followed) return true;
    ++passed_over;
    return false;
  }

 protected:
  uint64_t highest_followed = UINT64_MAX;
  uint64_t passed_over = 0;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_OUTCOME_H_
