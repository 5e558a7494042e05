#ifndef TESSERA_CLIENT_RUNTIME_TEXTURE_REGISTRY_H_
#define TESSERA_CLIENT_RUNTIME_TEXTURE_REGISTRY_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "client/runtime/handover.h"
#include "common/format/page_file.h"
#include "common/format/page_set.h"

namespace tessera {

// The handles that the application has, and what each stands for: the part of a texture's state
// that any thread may ask about. It keeps the shaders' texture records in step.
class TextureRegistry {
 public:
  using Layout = std::shared_ptr<const TextureLayout>;

  explicit TextureRegistry(Handover& handover) : handover_(handover) {}

  // With no tiles, its layout is yet to come.
  Result<Texture> Add(std::span<const PageFileTile> tiles, bool produced_here);
  // Fails if the tiles do not fit the texture's run of indices.
  Status CanReplace(Texture texture, std::span<const PageFileTile> tiles) const;
  void Replace(Texture texture, std::span<const PageFileTile> tiles);
  void SetRefusal(Texture texture, const Status& refusal);
  // The handle stops working at Close(). Free() is due once the page table has none of its pages.
  Status Close(Texture texture);
  void Free(Texture texture);

  Result<TextureInfo> Describe(Texture texture) const;
  Result<std::vector<ShaderPage>> Resolve(std::span<const Page> pages) const;
  // Counts requested pages, and refuses all of them if they would be more than a daemon takes.
  Status SetRequested(std::span<const ShaderPage> pages, bool requested);
  Result<Layout> LayoutOf(Texture texture, bool must_be_produced_here = false) const;

 private:
  struct Entry {
    uint32_t serial = 0;  // 0 while the index is not open.
    uint32_t set = 0;     // The index of the run that it is part of.
    uint32_t udim_rows = 0;
    bool produced_here = false;
    Layout layout;
    Status refusal;
    PageSet requested;
  };

  Result<const Entry*> Find(Texture texture) const;
  Result<const Entry*> FindWithPages(Texture texture) const;
  void Fill(Texture texture, std::span<const PageFileTile> tiles);
  void SetLayout(Entry& entry, Layout layout);
  uint32_t TileCount(uint32_t index) const;
  uint32_t RunLength(uint32_t index) const {
    return 1 + entries_[index].udim_rows * TESSERA_UDIM_COLUMNS;
  }

  Handover& handover_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_ = std::vector<Entry>(1);
  HashMap<uint32_t, std::vector<uint32_t>> free_runs_;  // By rows.
  uint32_t last_serial_ = 0;
  uint32_t open_tiles_ = 0;
  uint32_t requested_pages_ = 0;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_RUNTIME_TEXTURE_REGISTRY_H_
