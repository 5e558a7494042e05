#include "tools/bake/folder.h"

#include <filesystem>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/format/page_file.h"
#include "tools/bake/plan/file_names.h"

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
    } else if (HasImageExtension(entry->path()) && !entry->is_directory(ignored)) {
      images.insert(entry->path());
    }
  }
  if (error) return ErrnoError(error.value(), "cannot list all of " + folder);
  if (images.empty()) return NotFoundError(folder + " holds no images");
  return images;
}

// wood_1024.png is a size rather than a tile: a set has tile 1001, or several tiles after a dot.
std::set<std::string> GroupUdimSets(const std::set<std::string>& images) {
  std::map<std::string, std::set<uint32_t>> tiles;
  for (const std::string& image : images) {
    if (const auto name = SplitUdimName(image)) tiles[name->pattern].insert(name->udim);
  }
  std::set<std::string> inputs;
  for (const std::string& image : images) {
    const std::optional<UdimName> name = SplitUdimName(image);
    const bool in_set = name && (tiles[name->pattern].contains(kFirstUdim) ||
                                 (name->after_dot && tiles[name->pattern].size() > 1));
    inputs.insert(in_set ? name->pattern : image);
  }
  return inputs;
}

// rock.png and rock.<UDIM>.png both give rock.
std::string ShortName(const std::string& input) {
  std::string name = fs::path(input).replace_extension();
  if (name.ends_with(kUdimToken)) name.resize(name.size() - sizeof kUdimToken);
  return name;
}

std::string LongName(std::string input) {
  if (const size_t token = input.rfind(kUdimToken); token != std::string::npos)
    input.replace(token, sizeof kUdimToken - 1, "UDIM");
  return input;
}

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
