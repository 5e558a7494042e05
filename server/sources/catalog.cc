#include "server/sources/catalog.h"

#include "common/base/hash.h"
#include "common/base/status.h"

namespace tessera {

Status Catalog::AddShapes(const TextureLayout& layout) {
  return AddShapesOf(
      layout, [this](const AtlasPlan& plan) { return atlases_.Measure(plan); }, core_);
}

Result<std::vector<TextureId>> Catalog::OpenFile(PassedFile& passed, uint64_t offset,
                                                 PageFileHeader header, const std::string& name) {
  ASSIGN_OR_RETURN(const FileVersion version, passed.version());
  for (const PageFileTile& tile : header.tiles()) RETURN_IF_ERROR(AddShapes(tile.layout));
  const ContentHash header_hash = HashBytes(header.Serialize());
  const std::shared_ptr<OpenPageFile> file = lanes_.Share(
      version.device,
      std::make_unique<OpenPageFile>(PageFileReader(passed.TakeFd(), offset, std::move(header)),
                                     name, version.device));

  std::vector<TextureId> textures;
  for (uint32_t tile = 0; tile < file->reader.header().tiles().size(); ++tile) {
    const FileKey key{version, offset, {header_hash.low, header_hash.high}, tile};
    const auto [known, is_new] = by_file_.try_emplace(key);
    if (is_new) {
      auto source = std::make_unique<FileSource>(read_pool_, file, tile);
      known->second = core_.AddTexture(source->layout(), {});
      entries_[known->second] = {.source = std::move(source), .file_key = key};
    } else {
      ++entries_[known->second].references;
    }
    textures.push_back(known->second);
  }
  return textures;
}

std::optional<TextureId> Catalog::OpenNamed(const std::string& name) {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return std::nullopt;
  ++entries_[found->second].references;
  return found->second;
}

Result<TextureId> Catalog::OpenProduced(TextureLayout layout, const std::string& name,
                                        bool take_over) {
  if (const auto found = by_name_.find(name); found != by_name_.end()) {
    const ProducedSource& source = *entries_[found->second].produced;
    if (source.producer != nullptr && !take_over)
      return AlreadyExistsError("the texture has a live producer; ask to take over to replace it");
    if (source.layout().desc() != layout.desc())
      return FailedPreconditionError(
          "the texture is open elsewhere with another size or other layers");
    return *OpenNamed(name);
  }
  RETURN_IF_ERROR(AddShapes(layout));
  const TextureId texture = core_.AddTexture(layout, {.shareable = false, .window_bytes = 0});
  auto source = std::make_unique<ProducedSource>(std::move(layout), name);
  Entry& entry = entries_[texture] = {.produced = source.get()};
  entry.source = std::move(source);
  if (!name.empty()) {
    by_name_[name] = texture;
    ++publications_;
  }
  return texture;
}

void Catalog::Release(TextureId texture) {
  Entry& entry = entries_[texture];
  if (--entry.references > 0) return;
  if (entry.file_key) {
    by_file_.erase(*entry.file_key);
  } else {
    by_name_.erase(entry.source->name());
  }
  entries_.erase(texture);
  core_.ReleaseTexture(texture);
}

void Catalog::SetProducer(TextureId texture, Producer& producer, TextureHandle handle,
                          OnReplaced on_replaced) {
  Entry& entry = entries_[texture];
  if (entry.produced->producer != nullptr) entry.on_replaced();
  entry.produced->producer = &producer;
  entry.produced->handle = handle;
  entry.on_replaced = std::move(on_replaced);
  core_.ReplaceSource(texture);
  core_.SetSourceWindow(texture, producer.staging().size());
}

void Catalog::RemoveProducer(TextureId texture) {
  entries_[texture].produced->producer = nullptr;
  core_.SetSourceWindow(texture, 0);
}

void Catalog::NoteFailure(TextureId texture, const Status& cause) {
  last_failure_ = cause;
  if (const auto found = entries_.find(texture); found != entries_.end())
    found->second.failure = cause;
}

}  // namespace tessera
