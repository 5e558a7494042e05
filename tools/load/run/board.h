#ifndef TESSERA_TOOLS_LOAD_RUN_BOARD_H_
#define TESSERA_TOOLS_LOAD_RUN_BOARD_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>

#include "common/ipc/shared_memory.h"
#include "tools/load/run/histogram.h"

namespace tessera::load {

using Clock = std::chrono::steady_clock;  // The same in every process.
using Seconds = std::chrono::duration<double>;

inline Clock::duration ToDuration(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
}

enum class Phase : uint8_t {
  kPreparing,
  kWarmingUp,
  kMeasuring,
  kSettling,  // After chaos: cameras stand still until every view is whole and up to date.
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
  uint64_t missed_cuts = 0;  // Starts and teleports after which the view never became whole.
  Histogram latency;
  Histogram frame_time;
  Histogram after_start;
  Histogram after_teleport;
};

struct ClientRecord {
  // From the client.
  std::atomic<bool> ready;
  std::atomic<bool> finished;  // Its --frames, or its settling.
  std::atomic<bool> whole;     // It settled at full detail.
  std::atomic<uint64_t> samples;
  std::atomic<uint64_t> wrong;
  std::atomic<uint64_t> distinct;  // Pages that it was the first client to get.
  std::atomic<uint64_t> errors;    // Reported by the library: lost sessions, for the most part.
  uint64_t device_bytes;
  uint64_t host_bytes;
  double cpu_seconds;
  std::array<char, 512> failure;
  Tally measured;
  Tally unmeasured;

  // To the client.
  std::atomic<bool> freeze_in_frame;
  std::atomic<uint32_t> invalidations;
  std::atomic<uint32_t> edition;  // Of the scene that it produces.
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
  void Start(Clock::time_point start, Phase phase) const;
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
