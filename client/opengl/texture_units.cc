#include "client/opengl/texture_units.h"

#include <algorithm>
#include <array>
#include <utility>

#include "client/core/page_table.h"

namespace tessera {
namespace {

// A key of texture 0, which no shader looks up. It is not empty, so that probing goes on past it.
constexpr Cell kHiddenEntry = {0, 1};

uint32_t CellOf(const CellWrite& write) {
  return write.target & ((1U << TESSERA_TARGET_SHIFT) - 1);
}

bool IsHeld(const Cell& entry) { return (entry[3] & TESSERA_ARRIVAL_HELD) != 0; }

}  // namespace

std::vector<CellWrite> TextureUnits::Apply(const FrameUpdate& update) {
  if (update.records.clear) records_.assign(update.records.cells, {});
  if (update.table.clear) {
    table_.assign(update.table.cells, {});
    hidden_.clear();
  }
  std::vector<CellWrite> writes;
  for (const std::span<const CellWrite> part : update.writes) {
    for (const CellWrite& write : part) {
      const uint32_t target = write.target >> TESSERA_TARGET_SHIFT;
      if (target == TESSERA_TARGET_RECORDS) records_[CellOf(write)] = write.value;
      if (target != TESSERA_TARGET_TABLE) continue;
      table_[CellOf(write)] = write.value;
      writes.push_back(write);
    }
  }

  std::vector<uint32_t> imported;
  for (uint32_t index = 0; index < update.imports->atlases.size(); ++index) {
    if (update.imports->atlases[index].import) imported.push_back(index);
  }
  if (imported.size() <= count_ && left_out_ == 0) {
    atlases_ = std::move(imported);
    hidden_.clear();
    return writes;
  }
  if (writes.empty() && update.writes[1].empty() && !hidden_.empty()) return writes;

  std::vector<bool> on_gpu = std::exchange(hidden_, Choose());
  on_gpu.resize(capacity());
  for (CellWrite& write : writes) {
    if (CellOf(write) >= capacity()) continue;
    on_gpu[CellOf(write)] = hidden_[CellOf(write)];
    if (hidden_[CellOf(write)]) write.value = kHiddenEntry;
  }
  for (uint32_t entry = 0; entry < capacity(); ++entry) {
    if (on_gpu[entry] == hidden_[entry]) continue;
    writes.push_back({TESSERA_TARGET_TABLE << TESSERA_TARGET_SHIFT | entry,
                      hidden_[entry] ? kHiddenEntry : table_[entry]});
  }
  return writes;
}

// Of the texture that the entry belongs to.
uint32_t TextureUnits::ShapeField(uint32_t entry, uint32_t shift, uint32_t bits) const {
  const uint32_t texture = table_[entry][1] >> 5;
  const uint32_t shape =
      records_[TESSERA_FIRST_TEXTURE_CELL + texture * TESSERA_CELLS_PER_TEXTURE][2];
  return shape >> shift & ((1U << bits) - 1);
}

std::vector<uint32_t> TextureUnits::EntriesByPriority() const {
  // Held pages, then the others, each by the number of mips above them.
  std::array<std::vector<uint32_t>, 64> ranks;
  for (uint32_t entry = 0; entry < capacity(); ++entry) {
    if (table_[entry][1] == 0) continue;
    const uint32_t mip = table_[entry][1] & 31;
    const uint32_t mips = ShapeField(entry, TESSERA_SHAPE_MIPS, 5);
    if (mip < mips) ranks[(IsHeld(table_[entry]) ? 0 : 32) + mips - 1 - mip].push_back(entry);
  }
  std::vector<uint32_t> entries;
  for (const std::vector<uint32_t>& rank : ranks)
    entries.insert(entries.end(), rank.begin(), rank.end());
  return entries;
}

std::vector<bool> TextureUnits::Choose() {
  std::vector<bool> hidden(capacity());
  AtlasBits chosen;
  AtlasBits used;
  atlases_.clear();
  hides_held_page_ = false;
  for (const uint32_t entry : EntriesByPriority()) {
    const size_t before = atlases_.size();
    for (uint32_t layer = 0; layer < ShapeField(entry, TESSERA_SHAPE_LAYERS, 4); ++layer) {
      const uint32_t atlas = PageTable::AtlasOfLayer(
          layer == 0 ? table_[entry][2]
                     : table_[entry + (layer + 3) / 4 * capacity()][(layer - 1) % 4]);
      if (!chosen[atlas]) atlases_.push_back(atlas);
      chosen[atlas] = used[atlas] = true;
    }
    if (atlases_.size() <= count_) continue;
    for (; atlases_.size() > before; atlases_.pop_back()) chosen[atlases_.back()] = false;
    hidden[entry] = true;
    hides_held_page_ = hides_held_page_ || IsHeld(table_[entry]);
  }
  std::ranges::sort(atlases_);
  left_out_ = used.count() - atlases_.size();
  return hidden;
}

}  // namespace tessera
