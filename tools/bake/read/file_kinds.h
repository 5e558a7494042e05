// Which kind of image a file is.
#ifndef TESSERA_TOOLS_BAKE_READ_FILE_KINDS_H_
#define TESSERA_TOOLS_BAKE_READ_FILE_KINDS_H_

#include <string>
#include <string_view>

#include "common/base/status.h"

namespace tessera::bake {

// The bytes of a file's start that ReaderFor() needs.
inline constexpr size_t kMagicBytes = 32;

// "dds", "ktx2", or the name of an OpenImageIO reader; or why there is none. The content tells, and
// the extension only for formats that have no mark.
Result<std::string> ReaderFor(const std::string& path, std::string_view start);

// Both count the kinds that are refused too, so that they are refused by name.
bool HasImageExtension(const std::string& path);
bool LooksLikeImage(const std::string& path);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_READ_FILE_KINDS_H_
