#ifndef TESSERA_CLIENT_OPEN_TEXTURES_H_
#define TESSERA_CLIENT_OPEN_TEXTURES_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/file_watcher.h"
#include "client/replica.h"
#include "client/texture_registry.h"
#include "client/wanted_pages.h"
#include "common/base/status.h"
#include "common/format/page_file_reader.h"

namespace tessera {

// All that it takes to open a texture at a daemon, any number of times.
struct TextureSource {
  std::string name;  // A file's absolute path, or a produced texture's name.
  // A file by path is open only for a moment, so that thousands need no more than the usual limit
  // on open files. One by fd stays open.
  bool by_path = false;
  std::shared_ptr<const PageFileReader> file;
  uint64_t offset = 0;
  std::shared_ptr<const PageProducer> producer;
  bool take_over = false;
  std::vector<PageFileTile> tiles;  // Empty for a named texture that is yet to be published.
  ContentHash header_hash;

  void TakeFile(std::shared_ptr<const PageFileReader> opened);
};

// The textures that the application has open, and their bindings at the daemon: made when there is
// a session, made again in the next one, and replaced when a file is baked anew.
class OpenTextures {
 public:
  struct Hooks {
    // A tile has a new binding, of which the daemon knows no wants.
    std::function<void(uint32_t tile)> on_bound;
    std::function<void(const Status&)> on_refusal;
  };

  OpenTextures(EventLoop& loop, const ClientOptions& options, TextureRegistry& registry,
               Replica& replica, WantedPages& wanted, Hooks hooks);

  void Add(Texture texture, TextureSource source);
  void Close(Texture texture);
  // Frees the indices of closed textures. Due after their entries' removal has been published.
  void FreeClosed();

  // Null ends the session.
  void SetConnection(Connection* connection);
  // Opens what is waiting to be, as far as the daemon keeps up.
  void BindWaiting();
  bool all_bound() const { return connection_ != nullptr && waiting_.empty(); }
  bool awaits_publication() const;
  void OnOpened(const v1::Opened& opened);
  void OnProducerReplaced(uint32_t binding);

  // The page in the protocol's numbering, if its texture is bound.
  std::optional<PageKey> ToWire(PageKey page) const {
    const uint32_t binding = page.texture() < tiles_.size() ? tiles_[page.texture()].binding : 0;
    return binding == 0 ? std::nullopt : std::optional(page.In(binding));
  }
  // Bindings of the file's earlier versions, which are open while the page table has their pages.
  std::span<const uint32_t> Superseded(uint32_t tile) const { return tiles_[tile].superseded; }
  const TextureSource* SourceOf(Texture texture) const;
  const Status& RefusalOf(uint32_t tile) const { return tiles_[tile].refusal; }

 private:
  struct Open {
    Texture texture;
    TextureSource source;
    std::vector<uint32_t>
        tiles;  // Indices; of a named texture, its own even before it is published.
    bool waiting = false;
  };
  struct Tile {
    uint32_t owner = 0;
    uint32_t binding = 0;
    uint32_t awaited_binding = 0;  // Of a name that is yet to be published.
    std::vector<uint32_t> superseded;
    Status refusal;
  };

  Open* Find(Texture texture);
  void Enqueue(Open& open);
  void SetTiles(Open& open, std::span<const PageFileTile> before);
  Status Reread(Open& open);
  Status Bind(Open& open);
  void Refuse(Open& open, const Status& cause);
  void CloseBinding(uint32_t binding);
  void CloseTile(uint32_t index, Texture of);
  void OnFileChanged(uint32_t index);
  void CloseSuperseded(Clock::time_point at_the_latest);

  EventLoop& loop_;
  const ClientOptions& options_;
  TextureRegistry& registry_;
  Replica& replica_;
  WantedPages& wanted_;
  const Hooks hooks_;
  FileWatcher watcher_;
  bool watching_failed_ = false;
  Connection* connection_ = nullptr;

  absl::flat_hash_map<uint32_t, Open> open_;  // By index.
  std::vector<Tile> tiles_;                   // By index.
  std::deque<Texture> waiting_;
  absl::flat_hash_set<uint32_t> unanswered_files_;  // Their first bindings.
  std::vector<Texture> closed_;
  std::vector<uint32_t> with_superseded_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_OPEN_TEXTURES_H_
