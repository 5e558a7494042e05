#include "client/runtime/file_watcher.h"

#include <algorithm>

namespace tessera {
namespace {

constexpr Clock::duration kInterval = std::chrono::milliseconds(250);
constexpr Clock::duration kRestingTime = std::chrono::milliseconds(50);
// With many files or a slow server, looking takes at most a fiftieth of the time. A mount that has
// hung once is not neglected for long.
constexpr int kIntervalInLooks = 50;
constexpr Clock::duration kLongestInterval = std::chrono::seconds(10);

// Paths are absolute.
std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }
std::string NameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

void FileWatcher::Watch(uint32_t id, const std::string& path, const FileVersion& known) {
  events_.Add(FolderOf(path), known.device);
  Unwatch(id);
  names_.emplace(NameOf(path), id);
  const auto [device, added] = devices_.try_emplace(known.device);
  if (added) device->second.look_at = Clock::now() + kInterval;
  device->second.files[id] = {path, known, known, ++last_serial_};
}

void FileWatcher::Unwatch(uint32_t id) {
  for (auto& [number, device] : devices_) {
    const auto file = device.files.extract(id);
    if (!file) continue;
    events_.Remove(FolderOf(file.mapped().path));
    names_.erase({NameOf(file.mapped().path), id});
  }
}

std::optional<Clock::time_point> FileWatcher::NextDeadline() const {
  std::optional<Clock::time_point> next;
  for (const auto& [number, device] : devices_) {
    if (!device.files.empty()) next = Earliest({next, device.look_at});
  }
  return next;
}

void FileWatcher::Run() {
  for (auto& [number, device] : devices_) {
    if (device.files.empty() || !device.look_at || Clock::now() < *device.look_at) continue;
    device.look_at.reset();
    Look(number, device.files, true);
  }
}

void FileWatcher::OnEvents() {
  std::map<uint64_t, Files> named;
  for (const std::string& name : events_.ReadNames()) {
    for (auto entry = names_.lower_bound({name, 0}); entry != names_.end() && entry->first == name;
         ++entry) {
      for (const auto& [number, device] : devices_) {
        if (const auto file = device.files.find(entry->second); file != device.files.end())
          named[number].insert(*file);
      }
    }
  }
  for (auto& [device, files] : named) Look(device, std::move(files), false);
}

void FileWatcher::Look(uint64_t device, Files files, bool periodic) {
  lanes_.Post(device, [this, device, periodic, files = std::move(files),
                       mailbox = mailbox_]() mutable {
    const Clock::time_point start = Clock::now();
    // A file that is missing is likely to be made again, and serves as it was until then.
    for (auto& [id, file] : files) file.seen = VersionAt(file.path).value_or(file.known);
    std::erase_if(files, [](const auto& file) { return file.second.seen == file.second.known; });
    const Clock::duration interval =
        std::clamp((Clock::now() - start) * kIntervalInLooks, kInterval, kLongestInterval);
    mailbox->Post([this, device, periodic, interval, changed = std::move(files)] {
      const bool any_changing = OnLooked(device, changed, periodic);
      if (periodic)
        devices_[device].look_at = Clock::now() + (any_changing ? kRestingTime : interval);
    });
  });
}

// Returns whether a file may still be changing.
bool FileWatcher::OnLooked(uint64_t device, const Files& changed, bool periodic) {
  Files& files = devices_[device].files;
  bool any_changing = false;
  for (const auto& [id, looked] : changed) {
    const auto file = files.find(id);
    if (file == files.end() || file->second.serial != looked.serial ||
        file->second.known == looked.seen)
      continue;
    if (std::exchange(file->second.seen, looked.seen) == looked.seen || !periodic) {
      file->second.known = looked.seen;
      on_change_(id);
    } else {
      any_changing = true;
    }
  }
  return any_changing;
}

}  // namespace tessera
