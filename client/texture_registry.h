#ifndef TESSERA_CLIENT_TEXTURE_REGISTRY_H_
#define TESSERA_CLIENT_TEXTURE_REGISTRY_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/exchange.h"
#include "common/format/page_file.h"

namespace tessera {

// The handles that the application has, and what each stands for: the part of a texture's state
// that any thread may ask about. It keeps the shaders' texture records in step.
//
// A UDIM set takes a run of indices: its own, then a grid of tiles, ten to a row.
class TextureRegistry {
 public:
  using Layout = std::shared_ptr<const TextureLayout>;

  explicit TextureRegistry(Exchange& exchange) : exchange_(exchange) {}

  // With no tiles, its layout is yet to come.
  Result<Texture> Add(std::span<const PageFileTile> tiles, bool produced_here = false);
  // Fails if the tiles do not fit the texture's run of indices.
  Status CanReplace(Texture texture, std::span<const PageFileTile> tiles) const;
  void Replace(Texture texture, std::span<const PageFileTile> tiles);
  void SetRefusal(Texture texture, const Status& refusal);
  // The handle stops working at Close(). Free() is due once the page table has none of its pages.
  Status Close(Texture texture);
  void Free(Texture texture);

  static uint32_t IndexOfTile(Texture set, uint32_t udim) {
    return udim == 0 ? set.index : set.index + 1 + udim - kFirstUdim;
  }

  Result<TextureInfo> Describe(Texture texture) const;
  // Both give the pages by shader index, or name what is wrong.
  Result<std::vector<PageKey>> Resolve(std::span<const Page> pages) const;
  Result<Layout> LayoutOf(Texture texture, bool must_be_produced_here = false) const;

 private:
  struct Entry {
    uint32_t serial = 0;  // 0 while the index is not open.
    uint32_t set = 0;     // The index of the run that it is part of.
    uint32_t udim_rows = 0;
    bool produced_here = false;
    Layout layout;
    Status refusal;
  };

  Result<const Entry*> Find(Texture texture) const;
  Result<const Entry*> FindWithPages(Texture texture) const;
  void Fill(Texture texture, std::span<const PageFileTile> tiles);
  uint32_t RunLength(uint32_t index) const {
    return 1 + entries_[index].udim_rows * TESSERA_UDIM_COLUMNS;
  }

  Exchange& exchange_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_ = std::vector<Entry>(1);
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> free_runs_;  // By rows.
  uint32_t last_serial_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_TEXTURE_REGISTRY_H_
