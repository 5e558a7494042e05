#include "client/core/cells.h"

#include <utility>

namespace tessera {

void CellChanges::Reset(uint32_t size) {
  size_ = size;
  reset_ = true;
  writes_.clear();
}

void CellChanges::Absorb(CellChanges& newer) {
  if (newer.reset_) Reset(newer.size_);
  if (newer.absorbed_ && writes_.empty()) {
    writes_.swap(newer.writes_);
    position_.swap(newer.position_);
  } else if (!newer.writes_.empty()) {
    position_.resize(size_);
    const auto position_of = [this](const CellWrite& write) {
      return &position_[write.target & ((1U << TESSERA_TARGET_SHIFT) - 1)];
    };
    for (const CellWrite& write : newer.writes_) __builtin_prefetch(position_of(write));
    for (const CellWrite& write : newer.writes_) {
      uint32_t& position = *position_of(write);
      if (position < writes_.size() && writes_[position].target == write.target) {
        writes_[position] = write;
      } else {
        position = writes_.size();
        writes_.push_back(write);
      }
    }
  }
  absorbed_ = true;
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
