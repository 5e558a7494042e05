#include "tools/view/bake_cache.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/atomic_file.h"
#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"

namespace tessera::view {
namespace {

namespace fs = std::filesystem;

std::span<const std::byte> BytesOf(std::string_view text) { return std::as_bytes(std::span(text)); }

Result<std::string> CachePath(std::string_view key, const std::string& extension) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const bool named = cache != nullptr && cache[0] == '/';
  if (!named && home == nullptr)
    return FailedPreconditionError("no folder to bake into: set XDG_CACHE_HOME or HOME");
  const fs::path folder = (named ? fs::path(cache) : fs::path(home) / ".cache") / "tessera";
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return ErrnoError(error.value(), "cannot create " + folder.string());
  return folder / (ToHex(HashBytes(BytesOf(key))) + extension);
}

// The baker's complaint becomes the viewer's own.
Status RunBaker(const std::vector<std::string>& arguments) {
  const UniqueFd errors(memfd_create("bake-errors", MFD_CLOEXEC));
  if (!errors.valid()) return ErrnoError("cannot run tessera-bake");
  ASSIGN_OR_RETURN(Subprocess baker, Subprocess::Start(arguments, {.error_fd = errors.get()}));
  const int exit_code = baker.Wait();
  if (exit_code == 0) return OkStatus();
  std::string said(lseek(errors.get(), 0, SEEK_END), '\0');
  RETURN_IF_ERROR(ReadAt(errors.get(), 0, std::as_writable_bytes(std::span(said))));
  if (said.empty()) said = absl::StrCat("tessera-bake failed with exit code ", exit_code);
  return InvalidArgumentError(
      std::string(absl::StripPrefix(absl::StripAsciiWhitespace(said), "tessera-bake: ")));
}

}  // namespace

Result<std::string> BakeIntoCache(const std::vector<std::string>& images,
                                  const std::vector<std::string>& bake_options) {
  std::vector<std::string> arguments;
  for (const std::string& image : images) {
    std::error_code error;
    arguments.push_back(fs::absolute(image, error));
    if (error) return ErrnoError(error.value(), "cannot find '" + image + "'");
  }
  arguments.insert(arguments.end(), bake_options.begin(), bake_options.end());
  ASSIGN_OR_RETURN(std::string baked, CachePath(absl::StrJoin(arguments, "\n"), ".tsr"));
  arguments.insert(arguments.begin(),
                   {SiblingProgram("tessera-bake"), "--quiet", "--if-changed", "-o", baked});
  RETURN_IF_ERROR(RunBaker(arguments));
  return baked;
}

Result<std::string> CopyIntoCache(std::string_view bytes, const std::string& extension) {
  ASSIGN_OR_RETURN(std::string path, CachePath(bytes, extension));
  if (access(path.c_str(), R_OK) == 0) return path;
  RETURN_IF_ERROR(WriteWholeFile(path, bytes));
  return path;
}

}  // namespace tessera::view
