// Records that refer to each other by 32-bit index, which halves what pointers would cost.
#ifndef TESSERA_SERVER_RESIDENCY_ARENA_H_
#define TESSERA_SERVER_RESIDENCY_ARENA_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace tessera {

inline constexpr uint32_t kNone = UINT32_MAX;

// Records never move, and a removed record's index is used again.
template <typename Record>
class Arena {
 public:
  uint32_t Add(Record record) {
    uint32_t index = end_;
    if (unused_.empty()) {
      if (end_++ % kChunk == 0) chunks_.push_back(std::make_unique<Chunk>());
    } else {
      index = unused_.back();
      unused_.pop_back();
    }
    (*this)[index] = std::move(record);
    return index;
  }

  void Remove(uint32_t index) {
    (*this)[index] = Record();
    unused_.push_back(index);
  }

  Record& operator[](uint32_t index) { return (*chunks_[index / kChunk])[index % kChunk]; }
  const Record& operator[](uint32_t index) const {
    return (*chunks_[index / kChunk])[index % kChunk];
  }

  uint32_t size() const { return end_ - unused_.size(); }
  // Every index ever given out is below this.
  uint32_t end() const { return end_; }

 private:
  static constexpr uint32_t kChunk = 1024;
  using Chunk = std::array<Record, kChunk>;

  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::vector<uint32_t> unused_;
  uint32_t end_ = 0;
};

struct Links {
  uint32_t previous = kNone;  // The first record's is the last.
  uint32_t next = kNone;
};

// A doubly linked list through one Links member of an arena's records, held by its first index.
template <typename Record, Links Record::* kLinks>
struct List {
  static void Append(Arena<Record>& arena, uint32_t& first, uint32_t index) {
    if (first == kNone) {
      arena[index].*kLinks = {index, kNone};
      first = index;
      return;
    }
    uint32_t& last = (arena[first].*kLinks).previous;
    arena[index].*kLinks = {last, kNone};
    (arena[last].*kLinks).next = index;
    last = index;
  }

  static void Erase(Arena<Record>& arena, uint32_t& first, uint32_t index) {
    const Links links = arena[index].*kLinks;
    (arena[links.next == kNone ? first : links.next].*kLinks).previous = links.previous;
    (index == first ? first : (arena[links.previous].*kLinks).next) = links.next;
  }
};

// One List for each rank that occurs.
template <typename Record, Links Record::* kLinks>
class RankedList {
 public:
  struct OfRank {
    uint8_t rank;
    uint32_t first;
  };

  bool empty() const { return lists_.empty(); }
  uint8_t best_rank() const { return lists_.back().rank; }
  uint32_t best() const { return lists_.back().first; }
  // Worst first.
  const std::vector<OfRank>& lists() const { return lists_; }

  void Append(Arena<Record>& arena, uint8_t rank, uint32_t index) {
    auto list = std::ranges::lower_bound(lists_, rank, {}, &OfRank::rank);
    if (list == lists_.end() || list->rank != rank) list = lists_.insert(list, {rank, kNone});
    List<Record, kLinks>::Append(arena, list->first, index);
  }

  void Erase(Arena<Record>& arena, uint8_t rank, uint32_t index) {
    const auto list = std::ranges::lower_bound(lists_, rank, {}, &OfRank::rank);
    List<Record, kLinks>::Erase(arena, list->first, index);
    if (list->first == kNone) lists_.erase(list);
  }

 private:
  std::vector<OfRank> lists_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_ARENA_H_
