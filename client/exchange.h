#ifndef TESSERA_CLIENT_EXCHANGE_H_
#define TESSERA_CLIENT_EXCHANGE_H_

#include <bitset>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

#include "client/cells.h"
#include "client/imports.h"
#include "common/format/texture_layout.h"

namespace tessera {

// What the GPU's buffers lack.
struct Changes {
  void Absorb(Changes& newer);
  void Clear();

  CellChanges records;
  CellChanges table;
  std::bitset<TESSERA_MAX_ATLASES> written_atlases;
};

// A texture as shaders know it.
struct TextureRecord {
  const TextureLayout* layout = nullptr;  // Without one it has no pages.
  std::span<const Layer> layers;          // For their fallbacks.
  uint32_t udim_rows = 0;
  bool pending = false;
};

// Where the library's thread leaves changes and frames pick them up, under a lock that is held only
// to move lists. It also knows which frames may still see what.
//
// Each publication has a version. A frame applies everything published before it begins, so an old
// mapping is out of sight once no frame of an earlier version is in flight.
class Exchange {
 public:
  struct FrameStart {
    uint64_t version = 0;
    std::shared_ptr<const Imports> imports;
    uint32_t texture_count = 0;
    uint32_t table_capacity = 0;
  };

  Exchange();

  // Vulkan lets a GPU pick mips by either of two measures, and shaders are to match its own.
  void SetVendor(uint32_t vendor_id);
  void SetTexture(uint32_t index, const TextureRecord& record);
  // Takes the changes. `imports` is null if they are the same as before.
  void Publish(CellChanges& table, uint32_t table_capacity,
               std::bitset<TESSERA_MAX_ATLASES> written_atlases,
               std::shared_ptr<const Imports> imports);

  // The oldest version that a frame in flight, or a later one, can see.
  uint64_t oldest_visible_version() const;

  // Moves the pending changes on top of `changes`.
  FrameStart BeginFrame(uint64_t number, Changes& changes);
  void EndOfFrame(uint64_t number);

 private:
  mutable std::mutex mutex_;
  MirroredCells records_;
  Changes pending_;
  std::shared_ptr<const Imports> imports_;
  uint32_t table_capacity_ = 0;
  uint64_t version_ = 0;
  std::deque<std::pair<uint64_t, uint64_t>> in_flight_;  // Frame number and version, oldest first.
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_EXCHANGE_H_
