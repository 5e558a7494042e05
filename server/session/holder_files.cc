#include "server/session/holder_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace tessera {
namespace {

constexpr const char* kNamePrefix = "badge-";

}  // namespace

HolderFiles::HolderFiles(std::string dir)
    : dir_(std::move(dir)),
      prefix_(absl::StrCat(kNamePrefix, std::chrono::system_clock::now().time_since_epoch().count(),
                           "-")) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(dir_, error)) {
    if (entry.path().filename().string().starts_with(kNamePrefix)) earlier_.push_back(entry.path());
  }
}

std::string HolderFiles::PathOf(uint32_t number) const {
  return absl::StrCat(dir_, "/", prefix_, number);
}

Result<UniqueFd> HolderFiles::Issue(uint32_t number) const {
  UniqueFd fd(open(PathOf(number).c_str(), O_CREAT | O_RDONLY | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!fd.valid() || flock(fd.get(), LOCK_SH | LOCK_NB) != 0)
    return ErrnoError("the daemon cannot write in " + dir_);
  return fd;
}

void HolderFiles::Describe(uint32_t number, const Holder& holder) const {
  // Opened for reading too, so that it is not created.
  std::fstream(PathOf(number)) << holder.bytes << ' ' << holder.name << '\0';
}

void HolderFiles::Withdraw(uint32_t number) const { unlink(PathOf(number).c_str()); }

std::vector<Holder> HolderFiles::EarlierHolders() {
  std::vector<Holder> holders;
  std::erase_if(earlier_, [&holders](const std::string& path) {
    const Result<UniqueFd> fd = OpenForReading(path);
    if (!fd.ok()) return IsNotFound(fd.status());
    if (flock(fd->get(), LOCK_EX | LOCK_NB) == 0) return unlink(path.c_str()) == 0;
    std::ifstream file(path);
    if (Holder holder; std::getline(file >> holder.bytes >> std::ws, holder.name, '\0'))
      holders.push_back(std::move(holder));
    return false;
  });
  return holders;
}

}  // namespace tessera
