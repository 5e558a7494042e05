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

}  // namespace

void FileWatcher::Watch(uint32_t id, const std::string& path, const FileVersion& known) {
  Unwatch(id);
  const auto [device, added] = devices_.try_emplace(known.device);
  if (added) device->second.look_at = Clock::now() + kInterval;
  device->second.files[id] = {path, known, known, ++last_serial_};
}

void FileWatcher::Unwatch(uint32_t id) {
  for (auto& [number, device] : devices_) device.files.erase(id);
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
    lanes_.Post(number, [this, lane = number, files = device.files, mailbox = mailbox_]() mutable {
      const Clock::time_point start = Clock::now();
      // A file that is missing is likely to be made again, and serves as it was until then.
      for (auto& [id, file] : files) file.seen = VersionAt(file.path).value_or(file.known);
      std::erase_if(files, [](const auto& file) { return file.second.seen == file.second.known; });
      mailbox->Post([this, lane, changed = std::move(files), took = Clock::now() - start] {
        OnLooked(lane, changed, took);
      });
    });
  }
}

void FileWatcher::OnLooked(uint64_t device, const Files& changed, Clock::duration took) {
  Files& files = devices_[device].files;
  Clock::duration interval = std::clamp(took * kIntervalInLooks, kInterval, kLongestInterval);
  for (const auto& [id, looked] : changed) {
    const auto file = files.find(id);
    if (file == files.end() || file->second.serial != looked.serial) continue;
    if (std::exchange(file->second.seen, looked.seen) == looked.seen) {
      file->second.known = looked.seen;
      on_change_(id);
    } else {
      interval = kRestingTime;
    }
  }
  devices_[device].look_at = Clock::now() + interval;
}

}  // namespace tessera
