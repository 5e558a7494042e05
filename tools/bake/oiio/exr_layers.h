// Which part and channels of an OpenEXR file are its picture.
#ifndef TESSERA_TOOLS_BAKE_OIIO_EXR_LAYERS_H_
#define TESSERA_TOOLS_BAKE_OIIO_EXR_LAYERS_H_

#include <OpenImageIO/imageio.h>

#include <vector>

#include "common/base/status.h"

namespace tessera::bake {

struct ExrPicture {
  int part = 0;
  std::vector<int> channels;  // The stored one behind each of ours; -1 reads as 0.
};

// The unnamed layer if it has colour; else a renderer's finished pass, such as Blender's Combined;
// else the first.
Result<ExrPicture> FindExrPicture(OIIO::ImageInput& input);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_OIIO_EXR_LAYERS_H_
