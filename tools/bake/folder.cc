#include "tools/bake/folder.h"

#include <filesystem>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/format/page_file.h"
#include "tools/bake/plan/file_names.h"
#include "tools/bake/read/file_kinds.h"

namespace tessera::bake {
namespace {

namespace fs = std::filesystem;

Result<std::set<std::string>> ListImages(const std::string& folder) {
  std::set<std::string> images;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;  // A broken link fails later, by name.
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(ignored) && LooksLikeImage(entry->path())) {
      images.insert(entry->path());
    }
  }
  if (error) return ErrnoError(error.value(), "cannot list all of " + folder);
  if (images.empty()) return NotFoundError(folder + " holds no images");
  return images;
}

// wood_1024.png is a size rather than a tile. A set has tile 1001, or several tiles after a dot;
// with the number inside the name, it needs both.
bool IsSet(const UdimName& name, const std::set<uint32_t>& tiles) {
  const bool several = tiles.size() > 1;
  if (name.place == UdimName::Place::kInside) return several && tiles.contains(kFirstUdim);
  return tiles.contains(kFirstUdim) || (several && name.place == UdimName::Place::kLastAfterDot);
}

std::set<std::string> GroupUdimSets(const std::set<std::string>& images) {
  std::map<std::string, std::set<uint32_t>> tiles;
  for (const std::string& image : images) {
    for (const UdimName& name : UdimReadings(image)) tiles[name.pattern].insert(name.udim);
  }
  std::set<std::string> inputs;
  for (const std::string& image : images) {
    std::string input = image;
    size_t most_tiles = 0;
    for (const UdimName& name : UdimReadings(image)) {
      const std::set<uint32_t>& set = tiles[name.pattern];
      if (set.size() <= most_tiles || !IsSet(name, set)) continue;
      input = name.pattern;
      most_tiles = set.size();
    }
    inputs.insert(input);
  }
  return inputs;
}

// A file that exists is no pattern, whatever its name.
std::string Spelled(const std::string& input, const std::string& token) {
  std::error_code error;
  if (fs::exists(input, error)) return input;
  return fs::path(input).replace_filename(WithUdimText(fs::path(input).filename(), token));
}

// rock.png and rock.<UDIM>.png both give rock.
std::string ShortName(const std::string& input) {
  const std::string token(1, '\1');
  std::string name = fs::path(Spelled(input, token)).replace_extension();
  if (const size_t at = name.rfind(token); at != std::string::npos) name.erase(at - 1, 2);
  return name;
}

std::string LongName(const std::string& input) { return Spelled(input, "UDIM"); }

}  // namespace

Result<std::vector<FolderEntry>> ListFolder(const std::string& folder,
                                            const std::string& output_folder) {
  ASSIGN_OR_RETURN(const std::set<std::string> images, ListImages(folder));
  const std::set<std::string> inputs = GroupUdimSets(images);
  std::multiset<std::string> names;
  for (const std::string& input : inputs) names.insert({ShortName(input), LongName(input)});

  std::vector<FolderEntry> entries;
  for (const std::string& input : inputs) {
    const fs::path name = names.count(ShortName(input)) == 1 ? ShortName(input) : LongName(input);
    entries.push_back({input, output_folder / name.lexically_relative(folder) += ".tsr"});
  }
  return entries;
}

}  // namespace tessera::bake
