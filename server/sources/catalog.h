#ifndef TESSERA_SERVER_SOURCES_CATALOG_H_
#define TESSERA_SERVER_SOURCES_CATALOG_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/btree_map.h"
#include "common/base/hash.h"
#include "server/gpu/atlas_store.h"
#include "server/sources/passed_file.h"
#include "server/sources/producer.h"
#include "server/sources/read_pool.h"

namespace tessera {

// The open textures and their sources. Clients that open one file, or one name, get one texture.
// Copies of a file are textures of their own, so that damage to one never reaches the readers of
// another; they still share slots, by their pages' hashes.
class Catalog {
 public:
  // Tells the one who produced a texture that another does now.
  using OnReplaced = std::function<void()>;

  Catalog(Core& core, const AtlasStore& atlases, ReadPool& read_pool)
      : core_(core), atlases_(atlases), read_pool_(read_pool) {}

  const FileLanes& lanes() const { return lanes_; }

  // Each texture that these return is owed one Release().
  Result<std::vector<TextureId>> OpenFile(PassedFile& passed, uint64_t offset,
                                          PageFileHeader header, const std::string& name);
  std::optional<TextureId> OpenNamed(const std::string& name);
  // The texture of that name, else a new one. An empty name is always new.
  Result<TextureId> OpenProduced(TextureLayout layout, const std::string& name, bool take_over);
  void Release(TextureId texture);

  // With a new producer, every page is made anew. Without one, what is resident stays.
  void SetProducer(TextureId texture, Producer& producer, TextureHandle handle,
                   OnReplaced on_replaced);
  void RemoveProducer(TextureId texture);

  Source& source(TextureId texture) { return *entries_.at(texture).source; }
  bool IsOpen(TextureId texture) const { return entries_.contains(texture); }
  size_t size() const { return entries_.size(); }
  // Rises whenever a name is published.
  uint64_t publications() const { return publications_; }

  // Why a source last failed to deliver a page: one open texture's, or any that there has been.
  void NoteFailure(TextureId texture, const Status& cause);
  const Status& last_failure(TextureId texture) const { return entries_.at(texture).failure; }
  const Status& last_failure() const { return last_failure_; }

 private:
  struct FileKey {
    FileVersion version;
    uint64_t offset;
    std::pair<uint64_t, uint64_t> header_hash;
    uint32_t tile;

    auto operator<=>(const FileKey&) const = default;
  };

  struct Entry {
    std::unique_ptr<Source> source;
    uint32_t references = 1;
    std::optional<FileKey> file_key;
    ProducedSource* produced = nullptr;
    OnReplaced on_replaced;
    Status failure;
  };

  Status AddShapes(const TextureLayout& layout);

  Core& core_;
  const AtlasStore& atlases_;
  const FileLanes lanes_;
  ReadPool& read_pool_;
  absl::flat_hash_map<TextureId, Entry> entries_;
  absl::btree_map<FileKey, TextureId> by_file_;
  absl::flat_hash_map<std::string, TextureId> by_name_;
  uint64_t publications_ = 0;
  Status last_failure_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SOURCES_CATALOG_H_
