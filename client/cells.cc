#include "client/cells.h"

#include <utility>

namespace tessera {

void CellChanges::Reset(uint32_t size) {
  size_ = size;
  reset_ = true;
  writes_.clear();
}

void CellChanges::Add(const CellWrite& write) {
  if (position_.size() != size_) position_.resize(size_);
  uint32_t& position = position_[write.target & ((1U << TESSERA_TARGET_SHIFT) - 1)];
  if (position < writes_.size() && writes_[position].target == write.target) {
    writes_[position] = write;
  } else {
    position = writes_.size();
    writes_.push_back(write);
  }
}

void CellChanges::Absorb(CellChanges& newer) {
  if (newer.reset_ || (writes_.empty() && !reset_)) {
    std::swap(*this, newer);
    newer.size_ = size_;
  } else {
    for (const CellWrite& write : newer.writes_) Add(write);
  }
  newer.Clear();
}

void CellChanges::Clear() {
  reset_ = false;
  writes_.clear();
}

void MirroredCells::Set(uint32_t index, const Cell& value) {
  if (std::exchange(cells_[index], value) != value) changes_.Add({target_ | index, value});
}

std::vector<Cell> MirroredCells::Reset(uint32_t size) {
  changes_.Reset(size);
  return std::exchange(cells_, std::vector<Cell>(size));
}

}  // namespace tessera
