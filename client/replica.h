#ifndef TESSERA_CLIENT_REPLICA_H_
#define TESSERA_CLIENT_REPLICA_H_

#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/connection.h"
#include "client/exchange.h"
#include "client/page_table.h"

namespace tessera {

// The client's copy of its mappings: the daemon's batches applied to the page table, the atlases
// that they name imported, and each acknowledged once no frame can see what came before it.
//
// A binding is the protocol's number for one opening of one texture. An entry remembers its
// binding, so the entries of a dead daemon, or of a file's earlier version, serve on until they are
// replaced.
class Replica {
 public:
  // `api` is null for a client without a device.
  Replica(const DeviceApi* api, const ClientOptions& options, Exchange& exchange)
      : api_(api), options_(options), exchange_(exchange) {}

  const PageTable& table() const { return table_; }

  Status StartSession(Connection& connection);
  void EndSession(bool mappings_stay_good);

  // `count` new bindings in a row.
  uint32_t ReserveBindings(uint32_t count);
  void Bind(uint32_t binding, Texture texture) { bindings_[binding] = texture; }
  // Its entries go by the next Publish().
  void Unbind(uint32_t binding);
  // Null unless it is open in this session.
  const Texture* TextureOf(uint32_t binding) const;

  bool HasAtlasesFor(const v1::DeltaBatch& batch) const { return !MissingAtlas(batch); }
  // Imports an atlas that the batch needs on another thread, which calls `on_done`. FinishImport()
  // is due after that.
  Status StartImport(const v1::DeltaBatch& batch, Connection& connection,
                     std::function<void()> on_done);
  Status FinishImport();

  // `on_replaced` hears of each entry of an open binding that another binding's delta replaces.
  Status Apply(const v1::DeltaBatch& batch, absl::FunctionRef<void(PageKey)> on_replaced);
  void RetireAtlas(uint32_t id);

  // These remove what no daemon will: entries of earlier sessions, and any of these textures.
  void DropIfOrphaned(PageKey page);
  void DropOrphansUnless(absl::FunctionRef<bool(PageKey)> kept);
  void DropTexture(Texture texture) { dropped_textures_.push_back(texture.index); }
  // Frees the least used atlas of a dead daemon, to make room for its successor's. False if none is
  // left.
  bool DropOrphanedAtlas();

  // Hands the changes so far to the frames.
  void Publish();
  void Acknowledge(Connection& connection);

 private:
  struct LocalAtlas {
    uint32_t index;
    uint32_t rows;
    std::weak_ptr<void> import;  // Expires when it has been freed.
  };

  struct Import {
    uint32_t id;
    LocalAtlas atlas;
    std::future<Result<std::shared_ptr<ImportedAtlas>>> result;
  };

  std::optional<uint32_t> MissingAtlas(const v1::DeltaBatch& batch) const;
  void DropIf(absl::FunctionRef<bool(const PageTable::Entry&)> unwanted);
  void NoteDropped(const PageTable::Entry& entry);
  void Report(const v1::DeltaBatch& batch) const;

  const DeviceApi* api_;
  const ClientOptions& options_;
  Exchange& exchange_;
  PageTable table_;
  uint64_t epoch_ = 0;

  absl::flat_hash_map<uint32_t, Texture> bindings_;
  uint32_t next_binding_ = 1;
  absl::flat_hash_map<uint32_t, Texture>
      orphaned_bindings_;  // Of earlier sessions, or just closed.
  std::vector<uint32_t> closed_bindings_;
  std::vector<uint32_t> dropped_textures_;
  std::vector<Delta> dropped_;  // For the application to hear of.

  Imports imports_;
  absl::flat_hash_map<uint32_t, LocalAtlas> atlases_;  // This session's, by the daemon's number.
  std::vector<uint32_t> orphaned_atlases_;             // By index.
  std::vector<std::pair<uint32_t, std::weak_ptr<void>>> retiring_atlases_;
  std::bitset<TESSERA_MAX_ATLASES> written_atlases_;
  bool imports_changed_ = true;
  std::optional<Import> import_;
  std::shared_ptr<UniqueFd> badge_;  // This session's. Its imports keep it too.

  uint64_t version_ = 0;
  std::deque<std::pair<uint64_t, uint64_t>> unacknowledged_;  // Version and batch number.
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_REPLICA_H_
