#include "server/sources/catalog.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/base/hash.h"
#include "common/base/status.h"

namespace tessera {

Result<std::vector<uint32_t>> Catalog::OpenFile(UniqueFd fd, uint64_t offset, PageFileHeader header,
                                                const std::string& name) {
  // Asks no server, which might not answer.
  struct statx facts{};
  if (statx(fd.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &facts) != 0)
    return ErrnoError("cannot examine the file");
  if (!S_ISREG(facts.stx_mode)) return InvalidArgumentError("not a regular file");
  // Otherwise a client could join the readers of a file that it may not read itself.
  if (const int flags = fcntl(fd.get(), F_GETFL);
      (flags & O_PATH) != 0 || (flags & O_ACCMODE) == O_WRONLY) {
    return PermissionDeniedError("the file is not open for reading");
  }
  const ContentHash header_hash = HashBytes(header.Serialize());
  const auto file = std::make_shared<OpenPageFile>(
      PageFileReader(std::move(fd), offset, std::move(header)), name);

  std::vector<uint32_t> textures;
  for (uint32_t tile = 0; tile < file->reader.header().tiles().size(); ++tile) {
    const FileKey key{makedev(facts.stx_dev_major, facts.stx_dev_minor), facts.stx_ino, offset,
                      header_hash, tile};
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

std::optional<uint32_t> Catalog::OpenNamed(const std::string& name) {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return std::nullopt;
  ++entries_[found->second].references;
  return found->second;
}

Result<uint32_t> Catalog::OpenProduced(TextureLayout layout, const std::string& name,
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
  const uint32_t texture = core_.AddTexture(layout, {.shareable = false, .window_bytes = 0});
  auto source = std::make_unique<ProducedSource>(std::move(layout), name);
  Entry& entry = entries_[texture] = {.produced = source.get()};
  entry.source = std::move(source);
  if (!name.empty()) {
    by_name_[name] = texture;
    ++publications_;
  }
  return texture;
}

void Catalog::Release(uint32_t texture) {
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

void Catalog::SetProducer(uint32_t texture, Producer& producer, uint32_t handle,
                          OnReplaced on_replaced) {
  Entry& entry = entries_[texture];
  if (entry.produced->producer != nullptr) entry.on_replaced();
  entry.produced->producer = &producer;
  entry.produced->handle = handle;
  entry.on_replaced = std::move(on_replaced);
  for (uint32_t mip = 0; mip < entry.source->layout().mips(); ++mip)
    core_.Invalidate(texture, {mip, 0, 0, UINT32_MAX, UINT32_MAX});
  core_.SetSourceWindow(texture, producer.staging().size());
}

void Catalog::RemoveProducer(uint32_t texture) {
  entries_[texture].produced->producer = nullptr;
  core_.SetSourceWindow(texture, 0);
}

void Catalog::NoteFailure(uint32_t texture, const Status& cause) {
  last_failure_ = cause;
  if (const auto found = entries_.find(texture); found != entries_.end())
    found->second.failure = cause;
}

}  // namespace tessera
