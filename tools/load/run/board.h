#ifndef TESSERA_TOOLS_LOAD_RUN_BOARD_H_
#define TESSERA_TOOLS_LOAD_RUN_BOARD_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>

#include "common/base/clock.h"
#include "common/ipc/shared_memory.h"
#include "tools/load/run/histogram.h"

namespace tessera::load {

using Seconds = std::chrono::duration<double>;

inline Clock::duration ToDuration(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
}

enum class Phase : uint8_t {
  kPreparing,
  kWarmingUp,
  kMeasuring,
  // Exact frames finish. After chaos, cameras stand still until every view is whole and up to date.
  kSettling,
  kOver,
};

// Produced scenes change between the editions below this one, and settle on it.
inline constexpr uint32_t kLastEdition = 2;

// What one client saw. Each field has one writing thread, and is read when the process has ended.
struct Tally {
  uint64_t frames = 0;
  uint64_t biased_frames = 0;
  uint64_t pages_in_view = 0;  // Both summed over the frames.
  uint64_t pages_shown = 0;
  uint64_t requests = 0;
  uint64_t delivered = 0;
  uint64_t cancelled = 0;
  uint64_t displaced = 0;
  uint64_t missed_cuts = 0;    // Starts and teleports after which the view never became whole.
  uint64_t exact_renders = 0;  // Of the exact frames that finished, as are the next two.
  uint64_t most_renders = 0;
  Histogram exact_frame_time;
  Histogram latency;
  Histogram frame_time;
  Histogram after_start;
  Histogram after_teleport;
};

// What chaos has a client do to itself, between recording a frame and submitting it.
enum class Mishap : uint8_t { kNone, kFreeze, kDeath };

struct ClientRecord {
  // From the client.
  std::atomic<bool> ready;
  std::atomic<bool> finished;  // Its --frames, or its settling.
  std::atomic<bool> whole;     // It settled at full detail.
  std::atomic<uint64_t> samples;
  std::atomic<uint64_t> wrong;
  std::atomic<uint64_t> distinct;  // Pages that it was the first client to get.
  std::atomic<uint64_t> errors;    // Reported by the library: lost sessions, for the most part.
  std::atomic<bool> timed_out;     // An exact frame did.
  std::atomic<bool> killed_itself;
  std::atomic<Clock::time_point> progress_at;
  std::atomic<uint64_t> falsely_exact;
  std::atomic<uint64_t> refused_frames;  // Exact ones that did not fit a budget that chaos had cut.
  std::atomic<uint64_t> broken_frames;   // Exact ones that failed with their session.
  std::atomic<uint64_t> deaths_in_exact_frame;
  std::atomic<uint64_t> freezes_in_exact_frame;
  std::atomic<uint64_t> stalled_pages;
  std::atomic<uint64_t> whole_opens;
  std::atomic<uint64_t> whole_misses;  // Openings that were refused, or that chaos held up.
  std::atomic<uint64_t> whole_checks;  // Mips that were read back.
  std::atomic<uint64_t> whole_wrong;
  std::atomic<uint64_t> settled_bytes;  // Of its last view, with its scene's tails.
  uint64_t device_bytes;
  uint64_t host_bytes;
  double cpu_seconds;
  std::array<char, 512> failure;
  Tally measured;
  Tally unmeasured;

  // To the client.
  std::atomic<Mishap> mishap;
  std::atomic<Clock::duration> mishap_lasts;
  std::atomic<Clock::time_point> stalled_until;  // Its producer hangs.
  std::atomic<uint32_t> invalidations;
  std::atomic<uint32_t> edition;  // Of the scene that it produces.

  // From whoever kills or freezes it: when it returns.
  std::atomic<Clock::time_point> back_at;
};

// The memory that a run's processes share. It takes no locks, and it outlives a killed client.
// Everything starts as zeros.
class Board {
 public:
  static Result<Board> Create(size_t clients, uint64_t pages);
  static Result<Board> Map(UniqueFd fd, size_t clients, uint64_t pages);

  int fd() const { return memory_.fd(); }

  Phase phase() const { return header_->phase; }
  Clock::time_point start() const { return header_->start; }
  // The daemon's budget, or 0 if it has other clients too.
  uint64_t own_budget() const { return header_->own_budget; }
  void Start(Clock::time_point start, uint64_t own_budget, Phase phase) const;
  void Enter(Phase phase) const { header_->phase = phase; }

  std::span<ClientRecord> clients() const { return clients_; }
  Tally& TallyOf(uint32_t client) const {
    return phase() == Phase::kMeasuring ? clients_[client].measured : clients_[client].unmeasured;
  }
  uint64_t Sum(std::atomic<uint64_t> ClientRecord::* counter) const;

  // True the first time that any client says so of a page.
  bool NoteDelivered(uint64_t page) const {
    std::atomic<uint64_t>& word = delivered_[page / 64];
    const uint64_t bit = uint64_t{1} << page % 64;
    return (word.load(std::memory_order_relaxed) & bit) == 0 && (word.fetch_or(bit) & bit) == 0;
  }

 private:
  struct Header {
    Clock::time_point start;
    uint64_t own_budget;
    std::atomic<Phase> phase;
  };

  Board(SharedMemory memory, size_t clients);
  static size_t Bytes(size_t clients, uint64_t pages);

  SharedMemory memory_;
  Header* header_;
  std::span<ClientRecord> clients_;
  std::atomic<uint64_t>* delivered_;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_BOARD_H_
