#include "common/format/image_files.h"

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <vector>

#include "common/base/ascii.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/format/page_file.h"
#include "fmt/format.h"

namespace tessera {
namespace {

constexpr size_t kChunkBytes = 256 << 10;

enum class Part : uint8_t { kNumber, kColumn, kRow, kBoth };

// In any case. Columns and rows count from 1 in capitals, and from 0 otherwise.
constexpr std::pair<std::string_view, Part> kTokens[] = {
    {"<udim>", Part::kNumber}, {"%(udim)d", Part::kNumber}, {"####", Part::kNumber},
    {"<uvtile>", Part::kBoth}, {"<u>", Part::kColumn},      {"<v>", Part::kRow}};

// `spell` gets the part, the token as it is written, and the lower-case character before it.
template <typename Spell>
std::string ReplaceTokens(const std::string& path, Spell spell) {
  const std::string lower = LowerCase(path);
  std::string result;
  for (size_t at = 0; at < path.size();) {
    const auto* token = std::ranges::find_if(kTokens, [&](const auto& each) {
      return lower.compare(at, each.first.size(), each.first) == 0;
    });
    if (token == std::end(kTokens)) {
      result += path[at++];
      continue;
    }
    result +=
        spell(token->second, path.substr(at, token->first.size()), at > 0 ? lower[at - 1] : '/');
    at += token->first.size();
  }
  return result;
}

std::string TilePath(const std::string& pattern, uint32_t udim) {
  return ReplaceTokens(pattern, [udim](Part part, const std::string& token, char before) {
    const uint32_t first = token == LowerCase(token) ? 0 : 1;
    const uint32_t column = (udim - kFirstUdim) % 10 + first;
    const uint32_t row = (udim - kFirstUdim) / 10 + first;
    if (part == Part::kNumber) return std::to_string(udim);
    if (part == Part::kBoth) return fmt::format("u{}_v{}", column, row);
    // Some programs write the letter into the pattern, as in u<U>_v<V>.
    const char letter = part == Part::kColumn ? 'u' : 'v';
    return std::string(before == letter ? 0 : 1, letter) +
           std::to_string(letter == 'u' ? column : row);
  });
}

}  // namespace

std::string WithUdimText(const std::string& path, const std::string& text) {
  return ReplaceTokens(path, [&text](Part, const std::string&, char) { return text; });
}

Result<std::map<uint32_t, std::string>> FindTiles(const std::string& path) {
  const auto exists = [](const std::string& file) {
    std::error_code error;
    return std::filesystem::exists(std::filesystem::symlink_status(file, error));
  };
  if (!IsUdimPattern(path) || exists(path)) return std::map<uint32_t, std::string>{{0, path}};
  std::map<uint32_t, std::string> tiles;
  for (uint32_t udim = kFirstUdim; udim <= kLastUdim; ++udim) {
    if (const std::string tile = TilePath(path, udim); exists(tile)) tiles[udim] = tile;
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
