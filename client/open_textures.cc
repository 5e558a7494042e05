#include "client/open_textures.h"

#include <algorithm>

#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/ipc/wire.h"

namespace tessera {
namespace {

using std::chrono_literals::operator""ms;

// The daemon holds a passed fd until its command arrives, and holds only so many.
constexpr size_t kMaxUnansweredFiles = 256;
constexpr Clock::duration kSupersededCheckInterval = 50ms;
constexpr Clock::duration kSupersededLifetime = 10'000ms;

// Whether the entries of one can serve for the other.
bool SameGeometry(TextureDesc a, const TextureDesc& b) {
  if (a.layers.size() != b.layers.size()) return false;
  a.layers = b.layers;
  return a == b;
}

}  // namespace

void TextureSource::TakeFile(std::shared_ptr<const PageFileReader> opened) {
  tiles = opened->header().tiles();
  header_hash = HashBytes(opened->header().Serialize());
  file = std::move(opened);
}

OpenTextures::OpenTextures(EventLoop& loop, const ClientOptions& options, TextureRegistry& registry,
                           Replica& replica, WantedPages& wanted, Hooks hooks)
    : loop_(loop),
      options_(options),
      registry_(registry),
      replica_(replica),
      wanted_(wanted),
      hooks_(std::move(hooks)),
      watcher_(loop, [this](uint32_t index) { OnFileChanged(index); }) {}

OpenTextures::Open* OpenTextures::Find(Texture texture) {
  const auto found = open_.find(texture.index);
  return found != open_.end() && found->second.texture == texture ? &found->second : nullptr;
}

const TextureSource* OpenTextures::SourceOf(Texture texture) const {
  const auto found = open_.find(texture.index);
  return found != open_.end() && found->second.texture == texture ? &found->second.source : nullptr;
}

void OpenTextures::Add(Texture texture, TextureSource source) {
  Open& open = open_[texture.index] = {texture, std::move(source)};
  SetTiles(open, {});
  Enqueue(open);
  if (!open.source.by_path || !options_.reload_changed_files) return;
  const Status watching = watcher_.Watch(texture.index, open.source.name);
  if (!watching.ok() && !std::exchange(watching_failed_, true)) options_.on_error(watching);
}

// Tiles that are as they were `before` keep their wants and entries.
void OpenTextures::SetTiles(Open& open, std::span<const PageFileTile> before) {
  std::vector<uint32_t> indices;
  if (open.source.tiles.empty()) indices.push_back(open.texture.index);
  for (const PageFileTile& tile : open.source.tiles)
    indices.push_back(TextureRegistry::IndexOfTile(open.texture, tile.udim));
  tiles_.resize(std::max<size_t>(tiles_.size(), indices.back() + 1));
  for (const PageFileTile& old : before) {
    const auto now = std::ranges::find(open.source.tiles, old.udim, &PageFileTile::udim);
    if (now == open.source.tiles.end() || !SameGeometry(old.layout.desc(), now->layout.desc()))
      CloseTile(TextureRegistry::IndexOfTile(open.texture, old.udim), open.texture);
  }
  for (size_t i = 0; i < indices.size(); ++i) {
    tiles_[indices[i]].owner = open.texture.index;
    if (wanted_.LayoutOf(PageKey(indices[i], 0, 0, 0)) != nullptr) continue;
    wanted_.Reset(indices[i], open.source.tiles.empty()
                                  ? nullptr
                                  : std::make_shared<TextureLayout>(open.source.tiles[i].layout));
  }
  open.tiles = std::move(indices);
}

void OpenTextures::CloseTile(uint32_t index, Texture of) {
  Tile tile = std::exchange(tiles_[index], {});
  tile.superseded.insert(tile.superseded.end(), {tile.binding, tile.awaited_binding});
  for (const uint32_t binding : tile.superseded) {
    if (binding != 0) CloseBinding(binding);
  }
  wanted_.Reset(index, nullptr);
  replica_.DropTexture({index, of.serial});
}

void OpenTextures::CloseBinding(uint32_t binding) {
  replica_.Unbind(binding);
  connection_->Add().set_close_texture(binding);
}

void OpenTextures::Close(Texture texture) {
  for (const uint32_t tile : Find(texture)->tiles) CloseTile(tile, texture);
  watcher_.Unwatch(texture.index);
  open_.erase(texture.index);
  closed_.push_back(texture);
}

void OpenTextures::FreeClosed() {
  for (const Texture texture : std::exchange(closed_, {})) registry_.Free(texture);
}

void OpenTextures::Enqueue(Open& open) {
  if (!std::exchange(open.waiting, true)) waiting_.push_back(open.texture);
}

void OpenTextures::SetConnection(Connection* connection) {
  connection_ = connection;
  if (connection != nullptr) return;
  unanswered_files_.clear();
  for (Tile& tile : tiles_) tile = {.owner = tile.owner};
  for (auto& [index, open] : open_) Enqueue(open);
}

void OpenTextures::BindWaiting() {
  while (connection_ != nullptr && !connection_->loss() && !waiting_.empty() &&
         unanswered_files_.size() < kMaxUnansweredFiles) {
    Open* open = Find(waiting_.front());
    waiting_.pop_front();
    if (open == nullptr) continue;
    open->waiting = false;
    if (const Status status = Bind(*open); !status.ok() && !connection_->loss())
      Refuse(*open, status);
  }
}

bool OpenTextures::awaits_publication() const {
  return std::ranges::any_of(open_,
                             [](const auto& open) { return open.second.source.tiles.empty(); });
}

Status OpenTextures::Reread(Open& open) {
  ASSIGN_OR_RETURN(PageFileReader reader, PageFileReader::Open(open.source.name));
  TextureSource fresh = open.source;
  fresh.TakeFile(std::make_shared<PageFileReader>(std::move(reader)));
  if (fresh.header_hash == open.source.header_hash) {
    open.source.file = std::move(fresh.file);
    return OkStatus();
  }
  RETURN_IF_ERROR(Annotate(registry_.CanReplace(open.texture, fresh.tiles), open.source.name));
  std::swap(open.source, fresh);
  SetTiles(open, fresh.tiles);
  // Entries that no longer fit go before the shaders learn of the new layout.
  replica_.Publish();
  registry_.Replace(open.texture, open.source.tiles);
  return OkStatus();
}

Status OpenTextures::Bind(Open& open) {
  TextureSource& source = open.source;
  if (source.by_path && !source.file) RETURN_IF_ERROR(Reread(open));
  const uint32_t first = replica_.ReserveBindings(open.tiles.size());
  if (source.file) {
    const std::shared_ptr<const PageFileReader> file =
        source.by_path ? std::move(source.file) : source.file;
    RETURN_IF_ERROR(connection_->SendFile(first, file->fd()));
    const std::vector<std::byte> header = file->header().Serialize();
    v1::OpenFile& command =
        *connection_->Add(header.size() + source.name.size()).mutable_open_file();
    command.set_first_texture(first);
    command.set_ticket(first);
    command.set_offset(source.offset);
    command.set_header(header.data(), header.size());
    command.set_name(ToWireName(source.name));
    unanswered_files_.insert(first);
  } else if (source.producer) {
    v1::CreateTexture& command = *connection_->Add(source.name.size()).mutable_create_texture();
    command.set_texture(first);
    *command.mutable_layout() = tessera::ToWire(source.tiles[0].layout.desc());
    command.set_name(ToWireName(source.name));
    command.set_take_over(source.take_over);
  } else {
    v1::OpenNamed& command = *connection_->Add(source.name.size()).mutable_open_named();
    command.set_texture(first);
    command.set_name(ToWireName(source.name));
  }
  registry_.SetRefusal(open.texture, OkStatus());
  for (size_t i = 0; i < open.tiles.size(); ++i) {
    Tile& tile = tiles_[open.tiles[i]];
    replica_.Bind(first + i, {open.tiles[i], open.texture.serial});
    tile.refusal = OkStatus();
    if (tile.binding != 0) {
      tile.superseded.push_back(tile.binding);
      if (with_superseded_.empty())
        loop_.At(Clock::now() + kSupersededCheckInterval,
                 [this, end = Clock::now() + kSupersededLifetime] { CloseSuperseded(end); });
      with_superseded_.push_back(open.tiles[i]);
    }
    // No page of a named texture may be mentioned until the daemon has said that it exists.
    const bool awaits_name = !source.producer && !source.by_path && !source.file;
    (awaits_name ? tile.awaited_binding : tile.binding) = first + i;
    if (!awaits_name) hooks_.on_bound(open.tiles[i]);
  }
  return OkStatus();
}

void OpenTextures::Refuse(Open& open, const Status& cause) {
  for (const uint32_t tile : open.tiles) {
    if (tiles_[tile].binding == 0) tiles_[tile].refusal = cause;
  }
  registry_.SetRefusal(open.texture, cause);
  hooks_.on_refusal(cause);
}

void OpenTextures::OnOpened(const v1::Opened& opened) {
  unanswered_files_.erase(opened.texture());
  const Texture* texture = replica_.TextureOf(opened.texture());
  if (texture == nullptr) return;
  const uint32_t index = texture->index;
  Open& open = open_[tiles_[index].owner];
  if (opened.has_refusal())
    return Refuse(open,
                  Annotate(FromWire(opened.refusal()),
                           open.source.name.empty() ? "a private texture" : open.source.name));
  if (!opened.has_layout()) return;

  Result<TextureLayout> layout = FromWire(opened.layout());
  if (!layout.ok()) return Refuse(open, layout.status());
  // It is set aside, since a change of geometry closes the tile's bindings.
  const uint32_t binding = std::exchange(tiles_[index].awaited_binding, 0);
  const std::vector<PageFileTile> before =
      std::exchange(open.source.tiles, {{0, *std::move(layout)}});
  SetTiles(open, before);
  replica_.Publish();
  registry_.Replace(open.texture, open.source.tiles);
  tiles_[index].binding = binding;
  hooks_.on_bound(index);
}

void OpenTextures::OnProducerReplaced(uint32_t binding) {
  const Texture* texture = replica_.TextureOf(binding);
  if (texture == nullptr) return;
  // In later sessions it is a reader.
  TextureSource& source = open_[texture->index].source;
  source.producer.reset();
  options_.on_error({ErrorCode::kAborted, source.name + ": another producer has taken over"});
}

void OpenTextures::OnFileChanged(uint32_t index) {
  Open& open = open_[index];
  const ContentHash before = open.source.header_hash;
  const Status status = Reread(open);
  if (!status.ok()) return options_.on_error(Annotate(status, "cannot reload"));
  if (open.source.header_hash != before || !tiles_[open.tiles[0]].refusal.ok()) Enqueue(open);
  open.source.file.reset();
}

void OpenTextures::CloseSuperseded(Clock::time_point at_the_latest) {
  const absl::flat_hash_set<uint32_t> in_use =
      Clock::now() < at_the_latest ? replica_.table().Bindings() : absl::flat_hash_set<uint32_t>();
  std::erase_if(with_superseded_, [&](uint32_t index) {
    std::erase_if(tiles_[index].superseded, [&](uint32_t binding) {
      if (!in_use.contains(binding)) CloseBinding(binding);
      return !in_use.contains(binding);
    });
    return tiles_[index].superseded.empty();
  });
  if (!with_superseded_.empty())
    loop_.At(Clock::now() + kSupersededCheckInterval,
             [this, at_the_latest] { CloseSuperseded(at_the_latest); });
}

}  // namespace tessera
