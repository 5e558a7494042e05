#include "tools/bake/recipe.h"

#include <filesystem>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/status.h"

namespace tessera::bake {
namespace {

constexpr size_t kChunkBytes = 256 << 10;

template <typename Enum>
int NumberOf(std::optional<Enum> value) {
  return value ? static_cast<int>(*value) : -1;
}

template <typename... Values>
void Append(std::string& text, const Values&... values) {
  (absl::StrAppend(&text, values, " "), ...);
}

Status AppendContent(const std::string& path, std::string& text) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenForReading(path));
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) return InvalidArgumentError(path + ": not a regular file");
  Append(text, size);
  std::vector<std::byte> chunk;
  for (uint64_t offset = 0; offset < size; offset += chunk.size()) {
    chunk.resize(std::min<uint64_t>(kChunkBytes, size - offset));
    RETURN_IF_ERROR(Annotate(ReadAt(file.get(), offset, chunk), path));
    Append(text, ToHex(HashBytes(chunk)));
  }
  return OkStatus();
}

}  // namespace

Result<ContentHash> RecipeOf(const BakeRequest& request,
                             std::span<const std::map<uint32_t, std::string>> files) {
  std::string text;
  Append(text, TESSERA_VERSION, request.page_size, request.border, request.mips,
         NumberOf(request.wrap_u), NumberOf(request.wrap_v), static_cast<int>(request.quality),
         static_cast<int>(request.compression));
  for (size_t i = 0; i < files.size(); ++i) {
    const LayerOptions& options = request.layers[i].options;
    const NameHint hint = HintFromName(request.layers[i].path);
    Append(text, "layer", NumberOf(options.usage), NumberOf(options.format),
           NumberOf(options.color_space), NumberOf(options.alpha), options.alpha_cutoff);
    if (!options.usage) Append(text, NumberOf(hint.usage), hint.doubtful);
    if (hint.usage_beside_alpha)
      Append(text, NumberOf(hint.usage_beside_alpha), hint.means_opacity);
    for (const auto& [udim, path] : files[i]) {
      Append(text, "tile", udim);
      RETURN_IF_ERROR(AppendContent(path, text));
    }
  }
  return HashBytes(std::as_bytes(std::span(text)));
}

}  // namespace tessera::bake
