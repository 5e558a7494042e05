#include "client/images/cache_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <optional>
#include <thread>
#include <tuple>
#include <vector>

#include "client/runtime/private_fd.h"
#include "common/base/byte_size.h"
#include "common/base/file_lanes.h"
#include "common/base/hash.h"

namespace tessera {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDefaultLimit = uint64_t{10} << 30;
constexpr std::chrono::milliseconds kPollTime(10);
constexpr size_t kKeyLength = 32;
// What a killed process left is removed after so long.
constexpr time_t kLeftoverSeconds = time_t{24} * 3600;

Result<fs::path> Folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const bool named = cache != nullptr && cache[0] == '/';
  if (!named && (home == nullptr || home[0] != '/'))
    return FailedPreconditionError("no folder to bake into: set XDG_CACHE_HOME or HOME");
  const fs::path folder = (named ? fs::path(cache) : fs::path(home) / ".cache") / "tessera";
  std::error_code error;
  fs::create_directories(folder.parent_path(), error);
  // It holds copies of images that may be private.
  if (!error && mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)
    error.assign(errno, std::generic_category());
  if (error) return ErrnoError(error.value(), "cannot create the cache " + folder.string());
  return folder;
}

Result<uint64_t> Limit(const fs::path& folder) {
  if (const char* given = std::getenv("TESSERA_CACHE_SIZE"); given != nullptr && given[0] != 0) {
    Result<uint64_t> limit = ParseByteSize(given);
    RETURN_IF_ERROR(Annotate(limit.status(), "TESSERA_CACHE_SIZE"));
    return limit;
  }
  std::error_code error;
  const uint64_t disk = fs::space(folder, error).capacity;
  return error || disk == 0 ? kDefaultLimit : std::min(kDefaultLimit, disk / 10);
}

// Gives no descriptor if the file is not there, is locked, or was removed before it could be.
Result<UniqueFd> TryLock(const std::string& path, int open_flags, int lock) {
  UniqueFd file(open(path.c_str(), open_flags | O_CLOEXEC | O_NONBLOCK, 0666));
  if (!file.valid() && errno == ENOENT && (open_flags & O_CREAT) == 0) return UniqueFd();
  if (!file.valid()) return ErrnoError("cannot open " + path);
  if (flock(file.get(), lock | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return UniqueFd();
    return ErrnoError("cannot lock " + path + " (set XDG_CACHE_HOME to a local folder)");
  }
  struct stat opened{};
  struct stat named{};
  const bool still_there = fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
                           opened.st_ino == named.st_ino;
  return still_there ? std::move(file) : UniqueFd();
}

// A lock belongs to the open file, which a mapping keeps as well as a descriptor does.
struct Mapping {
  explicit Mapping(void* mapped) : address(mapped) {}
  Mapping(const Mapping&) = delete;
  ~Mapping() { munmap(address, 1); }

  void* address;
};

// Null if the file is not to be had now.
Result<std::shared_ptr<const void>> TryHold(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd file, TryLock(path, O_RDONLY, LOCK_SH));
  if (!file.valid()) return std::shared_ptr<const void>();
  const std::array<timespec, 2> used_now = {{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
  futimens(file.get(), used_now.data());
  void* address = mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED) return ErrnoError("cannot map " + path);
  return FileLanes().Share(0, std::make_unique<Mapping>(address));
}

void RemoveIfUnlocked(const std::string& path, uint64_t bytes, uint64_t& total) {
  // NFS gives an exclusive lock only to a writer.
  const Result<UniqueFd> file = TryLock(path, O_RDWR, LOCK_EX);
  if (file.ok() && file->valid() && unlink(path.c_str()) == 0) total -= bytes;
}

void Trim(const fs::path& folder, uint64_t limit) {
  std::vector<std::tuple<time_t, int64_t, std::string, uint64_t>> by_last_use;
  uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const bool is_ours =
        name.find_first_not_of("0123456789abcdef") == kKeyLength && name[kKeyLength] == '.';
    struct stat facts{};
    if (!is_ours || lstat(entry->path().c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) continue;
    total += facts.st_size;
    if (!name.ends_with(".lock") && !name.ends_with(".new")) {
      by_last_use.emplace_back(facts.st_atim.tv_sec, facts.st_atim.tv_nsec, entry->path(),
                               facts.st_size);
    } else if (facts.st_mtime < std::time(nullptr) - kLeftoverSeconds) {
      RemoveIfUnlocked(entry->path(), facts.st_size, total);
    }
  }
  std::ranges::sort(by_last_use);
  for (const auto& [seconds, nanoseconds, path, bytes] : by_last_use) {
    if (total > limit) RemoveIfUnlocked(path, bytes, total);
  }
}

// For the process that has the file's turn. It is held before others can see it.
Result<std::shared_ptr<const void>> Make(const std::string& path,
                                         FunctionRef<Status(const std::string&)> make) {
  const std::string draft = path + ".new";
  unlink(draft.c_str());
  const Status made = make(draft);
  Result<std::shared_ptr<const void>> hold = made.ok() ? TryHold(draft) : made;
  if (hold.ok() && *hold == nullptr) hold = AbortedError(draft + " was removed while it was made");
  if (hold.ok() && rename(draft.c_str(), path.c_str()) != 0)
    hold = ErrnoError("cannot create " + path);
  if (!hold.ok()) unlink(draft.c_str());
  return hold;
}

}  // namespace

Result<CachedFile> FindOrMakeInCache(ContentHash key, const std::string& extension,
                                     Clock::time_point deadline,
                                     FunctionRef<Status(const std::string& path)> make) {
  ASSIGN_OR_RETURN(const fs::path folder, Folder());
  ASSIGN_OR_RETURN(const uint64_t limit, Limit(folder));
  CachedFile file{folder / (ToHex(key) + extension)};
  const std::string turn_path = file.path + ".lock";
  for (;; std::this_thread::sleep_for(kPollTime)) {
    ASSIGN_OR_RETURN(file.hold, TryHold(file.path));
    if (file.hold) return file;
    ASSIGN_OR_RETURN(UniqueFd locked, TryLock(turn_path, O_RDWR | O_CREAT, LOCK_EX));
    if (locked.valid()) {
      // A forked child must not keep the others waiting.
      ASSIGN_OR_RETURN(const PrivateFd turn, PrivateFd::Open([&] { return std::move(locked); }));
      Result<std::shared_ptr<const void>> hold = TryHold(file.path);
      if (hold.ok() && *hold == nullptr) hold = Make(file.path, make);
      unlink(turn_path.c_str());
      ASSIGN_OR_RETURN(file.hold, std::move(hold));
      break;
    }
    if (Clock::now() >= deadline)
      return DeadlineExceededError("another process has not finished making " + file.path);
  }
  Trim(folder, limit);
  return file;
}

}  // namespace tessera
