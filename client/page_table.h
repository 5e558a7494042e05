#ifndef TESSERA_CLIENT_PAGE_TABLE_H_
#define TESSERA_CLIENT_PAGE_TABLE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "client/cells.h"
#include "common/format/page_key.h"
#include "tessera/types.h"

namespace tessera {

// The client's page table as the GPU will have it: a hash table of the mapped pages, so that its
// size follows what is resident and not the textures' sizes. layout.inc describes the cells.
class PageTable {
 public:
  struct Entry {
    PageKey page;          // By the shader's texture index.
    uint32_t binding = 0;  // The protocol's number of the texture whose delta this is.
    uint32_t arrival_ms = 0;
    uint64_t version = 0;  // The publication that first had it.
    uint32_t layer_count = 0;
    std::array<uint32_t, kMaxLayers> layers{};  // atlas << 22 | row << 11 | column.
  };

  PageTable();

  std::optional<Entry> Find(PageKey page) const;
  bool Contains(PageKey page) const { return IsUsed(Probe(page)); }
  // Starts fetching what Set() or Erase() will touch.
  void Prefetch(PageKey page) const;
  // Returns the binding of the entry that it replaces, or 0.
  uint32_t Set(const Entry& entry);
  // Only if the entry came from `binding`. Returns whether it did.
  bool Erase(PageKey page, uint32_t binding);
  void EraseIf(absl::FunctionRef<bool(const Entry&)> unwanted);

  absl::flat_hash_set<uint32_t> Bindings() const;
  uint32_t size() const { return size_; }
  uint32_t capacity() const { return notes_.size(); }
  // The layers of entries that lie in an atlas.
  uint32_t uses(uint32_t atlas) const { return uses_[atlas]; }
  CellChanges& changes() { return cells_.changes(); }

  static constexpr uint32_t AtlasOfLayer(uint32_t layer) { return layer >> 22; }

 private:
  // What only the CPU knows of an entry.
  struct Note {
    uint32_t binding = 0;
    uint32_t layer_count = 0;
    uint64_t version = 0;
  };

  bool IsUsed(uint32_t index) const { return cells_[index][1] != 0; }
  uint32_t Home(uint32_t low, uint32_t high) const {
    return tessera_hash(low, high) & (capacity() - 1);
  }
  // The page's cell, or the empty one where it would go.
  uint32_t Probe(PageKey page) const;
  Entry Read(uint32_t index) const;
  void Write(uint32_t index, const Entry& entry);
  void Count(const Entry& entry, int change);
  void Remove(uint32_t index);
  void Resize(uint32_t new_capacity, uint32_t new_planes);

  MirroredCells cells_;
  std::vector<Note> notes_;
  uint32_t planes_ = 1;  // As many as the entries so far have needed.
  uint32_t size_ = 0;
  std::vector<uint32_t> uses_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_PAGE_TABLE_H_
