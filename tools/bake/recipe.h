#ifndef TESSERA_TOOLS_BAKE_RECIPE_H_
#define TESSERA_TOOLS_BAKE_RECIPE_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "common/base/status.h"
#include "tools/bake/bake.h"

namespace tessera::bake {

// A hash of all that decides the output's bytes: the content of each layer's files (by UDIM
// number), what their names hint at, the options and the baker's version. Paths and times are no
// part of it.
Result<ContentHash> RecipeOf(const BakeRequest& request,
                             std::span<const std::map<uint32_t, std::string>> files);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_RECIPE_H_
