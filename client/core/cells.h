// The CPU's copies of the GPU's buffers, and the writes that keep those in step.
#ifndef TESSERA_CLIENT_CORE_CELLS_H_
#define TESSERA_CLIENT_CORE_CELLS_H_

#include <array>
#include <cstdint>
#include <vector>

namespace tessera {

// NOLINTBEGIN
using uint = uint32_t;
#define TESSERA_FUNCTION inline
#include "shaders/include/tessera/layout.inc"
// NOLINTEND

using Cell = std::array<uint32_t, 4>;

// As the update shader reads it.
struct CellWrite {
  uint32_t target;
  Cell value;
};
static_assert(sizeof(CellWrite) == 20);

// What one buffer lacks. What it has absorbed has at most one write for each cell.
class CellChanges {
 public:
  uint32_t size() const { return size_; }
  // Whether the buffer has to be cleared, and given that size, before the writes.
  bool reset() const { return reset_; }
  const std::vector<CellWrite>& writes() const { return writes_; }

  void Reset(uint32_t size);
  // May repeat a cell, until it is absorbed.
  void Add(const CellWrite& write) { writes_.push_back(write); }
  // Moves `newer` on top of these.
  void Absorb(CellChanges& newer);
  // Empties these and keeps the size.
  void Clear();

 private:
  uint32_t size_ = 0;
  bool reset_ = false;
  std::vector<CellWrite> writes_;
  // For each cell, where its write is, if that write names it. So it never needs clearing.
  std::vector<uint32_t> position_;
  bool absorbed_ = false;  // So `position_` is good for its writes.
};

class MirroredCells {
 public:
  // `target` is a TESSERA_TARGET_ value.
  MirroredCells(uint32_t target, uint32_t size) : target_(target << TESSERA_TARGET_SHIFT) {
    Reset(size);
  }

  uint32_t size() const { return cells_.size(); }
  const Cell& operator[](uint32_t index) const { return cells_[index]; }
  void Set(uint32_t index, const Cell& value);
  // Makes all cells zero, and returns the old ones.
  std::vector<Cell> Reset(uint32_t size);

  CellChanges& changes() { return changes_; }
  bool changed() const { return changes_.reset() || !changes_.writes().empty(); }

 private:
  uint32_t target_;
  std::vector<Cell> cells_;
  CellChanges changes_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_CORE_CELLS_H_
