#include "client/images/open_page_file.h"

#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "client/images/cache_folder.h"
#include "client/images/run_baker.h"
#include "common/base/ascii.h"
#include "common/base/hash.h"
#include "common/format/image_files.h"
#include "common/texels/layer_plan.h"
#include "common/texels/pixel_texture.h"
#include "fmt/format.h"

namespace tessera {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

constexpr uint32_t kDefaultBakeSeconds = 600;

Result<Clock::time_point> DefaultDeadline() {
  uint32_t seconds = kDefaultBakeSeconds;
  if (const char* given = std::getenv("TESSERA_BAKE_TIMEOUT"); given != nullptr && given[0] != 0) {
    const std::string_view text = given;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
    if (error != std::errc() || end != text.end() || seconds == 0) {
      return InvalidArgumentError(
          fmt::format("TESSERA_BAKE_TIMEOUT is '{}', not a number of seconds", text));
    }
  }
  return Clock::now() + std::chrono::seconds(seconds);
}

Result<std::string> Absolute(const std::string& path) {
  std::error_code error;
  std::string absolute = fs::absolute(path, error);
  if (error) return ErrnoError(error.value(), "cannot find '" + path + "'");
  return absolute;
}

// All that the baker's output depends on. It takes hints from an image's name.
Result<ContentHash> KeyOf(const Strings& images, const Strings& options) {
  std::string text = fmt::format("{} {}", TESSERA_VERSION, kBakeRevision);
  for (const std::string& option : options) text += '\0' + option;
  for (const std::string& image : images) {
    text += '\0' + fs::path(image).filename().string();
    ASSIGN_OR_RETURN(const auto tiles, FindTiles(image));
    for (const auto& [udim, path] : tiles) {
      ASSIGN_OR_RETURN(const std::string digest, DigestOfFile(path));
      text += fmt::format("/{} {}", udim, digest);
    }
  }
  return HashBytes(std::as_bytes(std::span(text)));
}

Result<OpenedPageFile> Bake(Strings images, const Strings& options, Clock::time_point deadline) {
  // The baker would take a name that starts with a dash for an option.
  for (std::string& image : images) {
    ASSIGN_OR_RETURN(image, Absolute(image));
  }
  ASSIGN_OR_RETURN(const ContentHash key, KeyOf(images, options));
  const auto bake = [&](const std::string& output) -> Status {
    RETURN_IF_ERROR(RunBaker(images, options, output, deadline));
    ASSIGN_OR_RETURN(const ContentHash afterwards, KeyOf(images, options));
    if (afterwards == key) return OkStatus();
    return AbortedError(images[0] + " changed while it was being baked");
  };
  for (bool again = false;; again = true) {
    ASSIGN_OR_RETURN(CachedFile file, FindOrMakeInCache(key, ".tsr", deadline, bake));
    Result<PageFileReader> reader = PageFileReader::Open(file.path);
    if (reader.ok()) return OpenedPageFile{*std::move(reader), file.path, std::move(file.hold)};
    const ErrorCode code = reader.status().code();
    const bool damaged = code == ErrorCode::kDataLoss || code == ErrorCode::kInvalidArgument;
    if (!damaged || unlink(file.path.c_str()) != 0 || again) return reader.status();
  }
}

// False for what cannot be read: opening it as a page file will tell why.
bool IsImage(const std::string& path) {
  if (LowerCase(path).ends_with(".tsr")) return false;
  const Result<UniqueFd> file = OpenForReading(path);
  if (!file.ok()) return IsUdimPattern(path);
  std::array<std::byte, PageFileHeader::kPrefixBytes> prefix{};
  return ReadAt(file->get(), 0, prefix).ok() &&
         PageFileHeader::SizeFromPrefix(prefix).status().code() == ErrorCode::kInvalidArgument;
}

Result<OpenedPageFile> Open(const std::string& path, FunctionRef<Result<OpenedPageFile>()> bake) {
  Result<PageFileReader> reader = PageFileReader::Open(path);
  if (!reader.ok()) return IsImage(path) ? bake() : reader.status();
  ASSIGN_OR_RETURN(std::string absolute, Absolute(path));
  return OpenedPageFile{*std::move(reader), std::move(absolute)};
}

Strings BakerOptions(const PixelOptions& given) {
  const auto name = [](const auto& names, auto value) { return names[static_cast<size_t>(value)]; };
  const PixelOptions usual;
  Strings options;
  if (!given.compress) options.emplace_back("--lossless");
  if (given.usage != usual.usage)
    options.push_back(fmt::format("--usage={}", name(texels::kUsageNames, given.usage)));
  if (given.alpha != usual.alpha)
    options.push_back(fmt::format("--alpha={}", name(texels::kAlphaModeNames, given.alpha)));
  if (given.mips != usual.mips) options.push_back(fmt::format("--mips={}", given.mips));
  if (given.mip_filter != usual.mip_filter) {
    options.push_back(
        fmt::format("--mip-filter={}", name(texels::kMipFilterNames, given.mip_filter)));
  }
  if (given.wrap_u != usual.wrap_u || given.wrap_v != usual.wrap_v) {
    options.push_back(fmt::format("--wrap={},{}", name(texels::kWrapNames, given.wrap_u),
                                  name(texels::kWrapNames, given.wrap_v)));
  }
  return options;
}

}  // namespace

Result<OpenedPageFile> OpenPageFileOrImage(const std::string& path) {
  return Open(path, [&] { return BakeIntoCache({path}, {}); });
}

Result<OpenedPageFile> OpenPageFileOrImage(const std::string& path, const PixelOptions& options,
                                           Clock::time_point deadline) {
  RETURN_IF_ERROR(CheckPixelOptions(options));
  return Open(path, [&] { return Bake({path}, BakerOptions(options), deadline); });
}

Result<OpenedPageFile> BakeIntoCache(const Strings& images, const Strings& options) {
  ASSIGN_OR_RETURN(const Clock::time_point deadline, DefaultDeadline());
  return Bake(images, options, deadline);
}

}  // namespace tessera
