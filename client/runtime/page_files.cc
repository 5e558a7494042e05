#include "client/runtime/page_files.h"

#include "common/base/status.h"

namespace tessera {
namespace {

constexpr int kMaxKeptFiles = 128;
// The kernel allows a user as many descriptors in flight as one process may have files open.
constexpr size_t kMaxFilesInFlight = 64;

std::shared_ptr<const LoadedPageFile> CloseInLane(
    LoadedPageFile file, const FileLanes& lanes,
    const std::shared_ptr<std::atomic<int>>& open_count) {
  struct Counted {
    ~Counted() { --*count; }
    std::shared_ptr<std::atomic<int>> count;
    LoadedPageFile file;
  };
  ++*open_count;
  const uint64_t device = file.version.device;
  const std::shared_ptr<Counted> counted =
      lanes.Share(device, std::make_unique<Counted>(open_count, std::move(file)));
  return {counted, &counted->file};
}

}  // namespace

Result<LoadedPageFile> LoadedPageFile::From(Result<PageFileReader> reader) {
  RETURN_IF_ERROR(reader.status());
  ASSIGN_OR_RETURN(const FileVersion version, VersionOf(reader->fd()));
  return LoadedPageFile{*std::move(reader), version};
}

PageFiles::PageFiles(ClientCore& core, const std::shared_ptr<Mailbox>& mailbox, bool follow_changes,
                     CanTake can_take)
    : core_(core),
      mailbox_(mailbox),
      follow_changes_(follow_changes),
      can_take_(std::move(can_take)),
      watcher_(mailbox, [this](uint32_t index) { OnChanged(index); }) {}

PageFileSource PageFiles::Keep(LoadedPageFile file, std::string path, uint64_t offset) const {
  PageFileSource source{std::move(path), offset, file.version};
  source.hold = file.hold;
  if (source.path.empty()) {
    source.file =
        lanes_.Share(source.version.device, std::make_unique<LoadedPageFile>(std::move(file)));
  } else if (*open_count_ < kMaxKeptFiles) {
    source.file = CloseInLane(std::move(file), lanes_, open_count_);
  }
  return source;
}

PageFiles::Entry* PageFiles::Find(Texture texture) {
  const auto found = entries_.find(texture.index);
  return found != entries_.end() && found->second.texture == texture ? &found->second : nullptr;
}

void PageFiles::Add(Texture texture, PageFileSource source) {
  if (follow_changes_ && !source.path.empty())
    watcher_.Watch(texture.index, source.path, source.version);
  entries_[texture.index] = {texture, std::move(source)};
}

void PageFiles::Remove(Texture texture) {
  watcher_.Unwatch(texture.index);
  entries_.erase(texture.index);
}

void PageFiles::Pass(Texture texture) {
  Entry& entry = *Find(texture);
  if (std::exchange(entry.queued, true)) return;
  (entry.source.file ? open_queue_ : devices_[entry.source.version.device].closed_queue)
      .push_back(texture);
}

// A version that is open and waiting is passed first. The watcher then reports the change again.
void PageFiles::OnChanged(uint32_t index) {
  Entry& entry = entries_.at(index);
  if (entry.queued) return watcher_.Watch(index, entry.source.path, entry.source.version);
  entry.source.file.reset();
  Pass(entry.texture);
}

void PageFiles::Run(Connection* connection) {
  watcher_.Run();
  if (connection == nullptr) return;
  PassOpenFiles(*connection);
  for (auto& [number, device] : devices_) {
    for (; !device.closed_queue.empty() && device.opening + open_queue_.size() < kMaxFilesInFlight;
         device.closed_queue.pop_front()) {
      if (const Entry* entry = Find(device.closed_queue.front())) Reopen(*entry);
    }
  }
}

void PageFiles::PassOpenFiles(Connection& connection) {
  for (; !open_queue_.empty() && core_.unanswered_files() < kMaxFilesInFlight;
       open_queue_.pop_front()) {
    Entry* entry = Find(open_queue_.front());
    if (entry == nullptr) continue;
    PageFileSource& source = entry->source;
    if (!connection.SendFile(++last_ticket_, source.file->reader.fd())) return;
    core_.OnFilePassed(entry->texture, {last_ticket_, source.offset, source.file->reader.header()});
    entry->queued = false;
    if (!source.path.empty()) source.file.reset();
  }
}

void PageFiles::Reopen(const Entry& entry) {
  const uint64_t device = entry.source.version.device;
  ++devices_[device].opening;
  lanes_.Post(device, [this, device, texture = entry.texture, path = entry.source.path,
                       lanes = lanes_, count = open_count_, mailbox = mailbox_] {
    Result<LoadedPageFile> opened = LoadedPageFile::From(PageFileReader::Open(path));
    Result<std::shared_ptr<const LoadedPageFile>> file = opened.status();
    if (opened.ok()) file = CloseInLane(*std::move(opened), lanes, count);
    mailbox->Post([this, device, texture, file] {
      --devices_[device].opening;
      OnReopened(texture, file);
    });
  });
}

void PageFiles::OnReopened(Texture texture,
                           const Result<std::shared_ptr<const LoadedPageFile>>& file) {
  Entry* entry = Find(texture);
  if (entry == nullptr) return;
  PageFileSource& source = entry->source;
  const Status status =
      file.ok() ? Annotate(can_take_(texture, (*file)->reader.header().tiles()), source.path)
                : file.status();
  if (!status.ok()) {
    entry->queued = false;
    // If the file was only missing, or descriptors were, then even the same version is worth a try.
    if (follow_changes_ && (IsNotFound(status) || IsResourceExhausted(status)))
      watcher_.Watch(texture.index, source.path, {.device = source.version.device});
    return core_.OnFileFailed(texture, status);
  }
  source.file = *file;
  source.version = source.file->version;
  if (follow_changes_) watcher_.Watch(texture.index, source.path, source.version);
  open_queue_.push_back(texture);
}

}  // namespace tessera
