#ifndef TESSERA_TOOLS_BAKE_FOLDER_H_
#define TESSERA_TOOLS_BAKE_FOLDER_H_

#include <string>
#include <vector>

#include "common/base/status.h"

namespace tessera::bake {

struct FolderEntry {
  std::string input;  // An image, or the <UDIM> pattern of a set.
  std::string output;
};

// Every image in and below `folder`, in the order of their paths, each with a page file of its own
// at the same place below `output_folder`. Hidden files and folders are passed over.
Result<std::vector<FolderEntry>> ListFolder(const std::string& folder,
                                            const std::string& output_folder);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_FOLDER_H_
