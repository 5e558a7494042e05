#include "common/format/image_files.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "common/base/ascii.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/format/page_file.h"
#include "fmt/format.h"

namespace tessera {
namespace {

constexpr size_t kChunkBytes = 256 << 10;

size_t FindUdimToken(const std::string& path) {
  return LowerCase(path).rfind(LowerCase(kUdimToken));
}

}  // namespace

bool IsUdimPattern(const std::string& path) { return FindUdimToken(path) != std::string::npos; }

Result<std::map<uint32_t, std::string>> FindTiles(const std::string& path) {
  const size_t token = FindUdimToken(path);
  if (token == std::string::npos) return std::map<uint32_t, std::string>{{0, path}};
  std::map<uint32_t, std::string> tiles;
  for (uint32_t udim = kFirstUdim; udim <= kLastUdim; ++udim) {
    const std::string tile =
        std::string(path).replace(token, sizeof kUdimToken - 1, std::to_string(udim));
    std::error_code error;
    if (std::filesystem::exists(std::filesystem::symlink_status(tile, error))) tiles[udim] = tile;
  }
  if (!tiles.empty()) return tiles;
  return NotFoundError(
      fmt::format("{}: no file has a number from {} to {} there", path, kFirstUdim, kLastUdim));
}

Result<std::string> DigestOfFile(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenForReading(path));
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) return InvalidArgumentError(path + ": not a regular file");
  std::string digest = std::to_string(size);
  std::vector<std::byte> chunk;
  for (uint64_t offset = 0; offset < size; offset += chunk.size()) {
    chunk.resize(std::min<uint64_t>(kChunkBytes, size - offset));
    RETURN_IF_ERROR(Annotate(ReadAt(file.get(), offset, chunk), path));
    digest += " " + ToHex(HashBytes(chunk));
  }
  return digest;
}

}  // namespace tessera
