#ifndef TESSERA_TOOLS_BAKE_READ_OIIO_SOURCE_H_
#define TESSERA_TOOLS_BAKE_READ_OIIO_SOURCE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "tools/bake/read/image_source.h"

namespace tessera::bake {

// Reads a file with the OpenImageIO reader of that name, and no other. Colours are never
// premultiplied on the way, and damage is an error even where the reader would carry on.
absl::StatusOr<std::unique_ptr<ImageSource>> OpenWithOiio(const std::string& path,
                                                          const std::string& format);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_READ_OIIO_SOURCE_H_
