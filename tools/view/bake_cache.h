// Page files that the viewer has had baked, in the user's cache folder.
#ifndef TESSERA_TOOLS_VIEW_BAKE_CACHE_H_
#define TESSERA_TOOLS_VIEW_BAKE_CACHE_H_

#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace tessera::view {

// The page file with these images as layers. tessera-bake makes it anew if they have changed.
Result<std::string> BakeIntoCache(const std::vector<std::string>& images,
                                  const std::vector<std::string>& bake_options = {});

// A file with these bytes, for an image that is part of another file.
Result<std::string> CopyIntoCache(std::string_view bytes, const std::string& extension);

}  // namespace tessera::view

#endif  // TESSERA_TOOLS_VIEW_BAKE_CACHE_H_
