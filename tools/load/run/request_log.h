#ifndef TESSERA_TOOLS_LOAD_RUN_REQUEST_LOG_H_
#define TESSERA_TOOLS_LOAD_RUN_REQUEST_LOG_H_

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "tools/load/run/board.h"
#include "tools/load/run/workload.h"

namespace tessera::load {

// Matches the pages that one client asks for with the deltas that answer, and keeps its tally of
// them. OnBatch() runs on the library's thread, and all else on the client's.
class RequestLog {
 public:
  RequestLog(const Workload& workload, const Board& board, uint32_t client)
      : workload_(workload), board_(board), client_(client) {}

  // Opens the scene's next texture, so that no delta can come before its handle is known.
  Result<Texture> Open(const std::function<Result<Texture>()>& open);

  void Change(std::span<const PageKey> leaving, std::span<const PageKey> entering);
  void OnBatch(const Batch& batch);

  // Whether, within `limit`, fewer than `changes` changes await an answer.
  bool AwaitAnswers(size_t changes, Clock::duration limit);
  // Moves the pages that await one from `leaving` back into `view`. Both are sorted.
  void KeepAwaited(std::vector<PageKey>& leaving, std::vector<PageKey>& view) const;

  // Of the pages in view.
  size_t mapped_count() const;
  // Rises whenever any page is mapped.
  uint64_t last_mapping() const;
  // For each page, a number that changes with its mapping; 0 if it has none.
  std::vector<uint64_t> MappingsOf(std::span<const PageKey> pages) const;

 private:
  struct Entry {
    uint64_t mapping = 0;
    uint64_t awaited_by = 0;  // The number of a change, or 0.
    bool in_view = false;
  };
  struct OpenChange {
    Clock::time_point time;
    size_t awaited = 0;
  };

  // Returns when the page was asked for.
  Clock::time_point EndWait(Entry& entry);

  const Workload& workload_;
  const Board& board_;
  const uint32_t client_;

  mutable std::mutex mutex_;
  std::condition_variable answered_;
  std::vector<uint32_t> texture_of_index_;
  uint32_t texture_count_ = 0;
  absl::flat_hash_map<PageKey, Entry> entries_;  // Pages in view, or mapped, or both.
  absl::btree_map<uint64_t, OpenChange> open_changes_;
  uint64_t last_change_ = 0;
  uint64_t last_mapping_ = 0;
  size_t mapped_in_view_ = 0;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_REQUEST_LOG_H_
