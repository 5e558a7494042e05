// What file names say: a map's usage, and UDIM tile numbers.
#ifndef TESSERA_TOOLS_BAKE_PLAN_FILE_NAMES_H_
#define TESSERA_TOOLS_BAKE_PLAN_FILE_NAMES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "common/format/image_files.h"
#include "tessera/types.h"

namespace tessera::bake {

struct NameHint {
  std::optional<Usage> usage;
  // The word also has an everyday meaning, as in rusty_metal.png, so the pixels must bear it out.
  bool doubtful = false;
  // For names such as rock_albedo_height.png: what the colour channels hold if there is alpha.
  std::optional<Usage> usage_beside_alpha;
  bool means_opacity = false;
};

NameHint HintFromName(const std::string& path);

bool HasImageExtension(const std::string& path);

// For rock.1012.png, tile 1012 of rock.<UDIM>.png.
struct UdimName {
  std::string pattern;
  uint32_t udim;
  bool after_dot;
};
std::optional<UdimName> SplitUdimName(const std::string& path);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_PLAN_FILE_NAMES_H_
