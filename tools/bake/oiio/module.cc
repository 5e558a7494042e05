#include "tools/bake/oiio/module.h"

namespace tessera::bake {

const ImageLibrary kTesseraImageLibrary = {OpenWithOiio, CreateWithOiio};

}  // namespace tessera::bake
