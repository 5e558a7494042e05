#ifndef TESSERA_SERVER_SOURCES_CATALOG_H_
#define TESSERA_SERVER_SOURCES_CATALOG_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/hash.h"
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

  Catalog(Core& core, ReadPool& read_pool) : core_(core), read_pool_(read_pool) {}

  // Each texture that these return is owed one Release().
  Result<std::vector<uint32_t>> OpenFile(UniqueFd fd, uint64_t offset, PageFileHeader header,
                                         const std::string& name);
  std::optional<uint32_t> OpenNamed(const std::string& name);
  // The texture of that name, else a new one. An empty name is always new.
  Result<uint32_t> OpenProduced(TextureLayout layout, const std::string& name, bool take_over);
  void Release(uint32_t texture);

  // With a new producer, every page is made anew. Without one, what is resident stays.
  void SetProducer(uint32_t texture, Producer& producer, uint32_t handle, OnReplaced on_replaced);
  void RemoveProducer(uint32_t texture);

  Source& source(uint32_t texture) { return *entries_.at(texture).source; }
  bool IsOpen(uint32_t texture) const { return entries_.contains(texture); }
  size_t size() const { return entries_.size(); }
  // Rises whenever a name is published.
  uint64_t publications() const { return publications_; }

  // Why a source last failed to deliver a page: one open texture's, or any that there has been.
  void NoteFailure(uint32_t texture, const Status& cause);
  const Status& last_failure(uint32_t texture) const { return entries_.at(texture).failure; }
  const Status& last_failure() const { return last_failure_; }

 private:
  using FileKey = std::tuple<uint64_t, uint64_t, uint64_t, ContentHash,
                             uint32_t>;  // Device, inode, offset, header, tile.

  struct Entry {
    std::unique_ptr<Source> source;
    uint32_t references = 1;
    std::optional<FileKey> file_key;
    ProducedSource* produced = nullptr;
    OnReplaced on_replaced;
    Status failure;
  };

  Core& core_;
  ReadPool& read_pool_;
  absl::flat_hash_map<uint32_t, Entry> entries_;
  absl::flat_hash_map<FileKey, uint32_t> by_file_;
  absl::flat_hash_map<std::string, uint32_t> by_name_;
  uint64_t publications_ = 0;
  Status last_failure_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_SOURCES_CATALOG_H_
