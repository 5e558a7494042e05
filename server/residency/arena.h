// Records that refer to each other by 32-bit index, which halves what pointers would cost.
#ifndef TESSERA_SERVER_RESIDENCY_ARENA_H_
#define TESSERA_SERVER_RESIDENCY_ARENA_H_

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tessera {

inline constexpr uint32_t kNone = UINT32_MAX;

// A removed record's index is used again. Add() may move all records.
template <typename Record>
class Arena {
 public:
  uint32_t Add(Record&& record) {
    if (unused_.empty()) {
      records_.push_back(std::move(record));
      return records_.size() - 1;
    }
    const uint32_t index = unused_.back();
    unused_.pop_back();
    records_[index] = std::move(record);
    return index;
  }

  void Remove(uint32_t index) {
    records_[index] = Record();
    unused_.push_back(index);
  }

  Record& operator[](uint32_t index) { return records_[index]; }
  const Record& operator[](uint32_t index) const { return records_[index]; }
  // A hint that the record is to be used soon. It may be kNone.
  [[gnu::always_inline]] void Prefetch(uint32_t index) const {
    if (index != kNone) __builtin_prefetch(&records_[index]);
  }

  // Every index ever given out is below this.
  uint32_t end() const { return records_.size(); }

 private:
  std::vector<Record> records_;
  std::vector<uint32_t> unused_;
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
    uint32_t rank;
    uint32_t first;
  };

  bool empty() const { return lists_.empty(); }
  uint8_t best_rank() const { return lists_.back().rank; }
  uint32_t best() const { return lists_.back().first; }
  // Worst first.
  const std::vector<OfRank>& lists() const { return lists_; }

  void Append(Arena<Record>& arena, uint8_t rank, uint32_t index) {
    if (!Seek(rank)) lists_.insert(lists_.begin() + at_, {rank, kNone});
    List<Record, kLinks>::Append(arena, lists_[at_].first, index);
  }

  void Erase(Arena<Record>& arena, uint8_t rank, uint32_t index) {
    Seek(rank);
    List<Record, kLinks>::Erase(arena, lists_[at_].first, index);
    if (lists_[at_].first == kNone) lists_.erase(lists_.begin() + at_);
  }

 private:
  // Whether the rank has a list. Records come and go in runs of one rank.
  bool Seek(uint32_t rank) {
    const auto found = [&] { return at_ < lists_.size() && lists_[at_].rank == rank; };
    if (found()) return true;
    at_ = std::ranges::lower_bound(lists_, rank, {}, &OfRank::rank) - lists_.begin();
    return found();
  }

  std::vector<OfRank> lists_;
  size_t at_ = 0;  // Where the rank that was last sought has its list, or would have.
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_ARENA_H_
