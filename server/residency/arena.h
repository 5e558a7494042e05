// Records that refer to each other by 32-bit ids, which halves what pointers would cost.
#ifndef TESSERA_SERVER_RESIDENCY_ARENA_H_
#define TESSERA_SERVER_RESIDENCY_ARENA_H_

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "server/residency/ids.h"
#include "server/residency/table.h"

namespace tessera {

// A removed record's id is used again. Add() may move all records.
template <typename Id, typename Record>
class Arena {
 public:
  Id Add(Record&& record) {
    if (unused_.empty()) {
      records_.push_back(std::move(record));
      return Id(records_.size() - 1);
    }
    const Id id = unused_.back();
    unused_.pop_back();
    if (!unused_.empty()) Warm(unused_.back());
    (*this)[id] = std::move(record);
    return id;
  }

  void Remove(Id id) {
    (*this)[id] = Record();
    unused_.push_back(id);
  }

  Record& operator[](Id id) { return records_[Raw(id)]; }
  const Record& operator[](Id id) const { return records_[Raw(id)]; }

  // Starts fetching the record into the processor's cache. `id` may be kNo.
  [[gnu::always_inline]] void Warm(Id id) const {
    if (id != kNo<Id>) __builtin_prefetch(&(*this)[id]);
  }

  // Every id ever given out is below this.
  uint32_t end() const { return records_.size(); }

 private:
  Table<Record> records_;
  Table<Id> unused_;
};

template <typename Id>
struct Links {
  Id previous = kNo<Id>;  // The first record's is the last.
  Id next = kNo<Id>;
};

// A doubly linked list through one Links member of an arena's records, held by its first id.
template <typename Id, typename Record, Links<Id> Record::* kLinks>
struct List {
  static void Append(Arena<Id, Record>& arena, Id& first, Id id) {
    if (first == kNo<Id>) {
      arena[id].*kLinks = {id, kNo<Id>};
      first = id;
      return;
    }
    Id& last = (arena[first].*kLinks).previous;
    arena[id].*kLinks = {last, kNo<Id>};
    (arena[last].*kLinks).next = id;
    last = id;
  }

  static void Erase(Arena<Id, Record>& arena, Id& first, Id id) {
    const Links<Id> links = arena[id].*kLinks;
    (arena[links.next == kNo<Id> ? first : links.next].*kLinks).previous = links.previous;
    (id == first ? first : (arena[links.previous].*kLinks).next) = links.next;
  }

  // Moves the records before `id` to the end.
  static void Rotate(Arena<Id, Record>& arena, Id& first, Id id) {
    (arena[(arena[first].*kLinks).previous].*kLinks).next = first;
    (arena[(arena[id].*kLinks).previous].*kLinks).next = kNo<Id>;
    first = id;
  }
};

// One List for each rank that occurs.
template <typename Id, typename Record, Links<Id> Record::* kLinks>
class RankedList {
 public:
  struct OfRank {
    uint32_t rank;
    Id first;
  };

  bool empty() const { return lists_.empty(); }
  uint8_t best_rank() const { return lists_.back().rank; }
  Id best() const { return lists_.back().first; }
  // Worst first.
  const std::vector<OfRank>& lists() const { return lists_; }

  void Append(Arena<Id, Record>& arena, uint8_t rank, Id id) {
    if (!Seek(rank)) lists_.insert(lists_.begin() + at_, {rank, kNo<Id>});
    List<Id, Record, kLinks>::Append(arena, lists_[at_].first, id);
  }

  void Erase(Arena<Id, Record>& arena, uint8_t rank, Id id) {
    Seek(rank);
    List<Id, Record, kLinks>::Erase(arena, lists_[at_].first, id);
    if (lists_[at_].first == kNo<Id>) lists_.erase(lists_.begin() + at_);
  }

  void Rotate(Arena<Id, Record>& arena, uint8_t rank, Id id) {
    Seek(rank);
    List<Id, Record, kLinks>::Rotate(arena, lists_[at_].first, id);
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
