#include "tools/bake/image_library.h"

#include <dlfcn.h>

#include <filesystem>

#include "absl/strings/str_cat.h"

namespace tessera::bake {

Result<ImageLibrary> LoadImageLibrary() {
  const std::filesystem::path programs =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  void* module = dlopen((programs.parent_path() / "lib/tessera/images.so").c_str(), RTLD_LAZY);
  const void* library = module == nullptr ? nullptr : dlsym(module, "kTesseraImageLibrary");
  if (library == nullptr)
    return InternalError(absl::StrCat("cannot load the image readers: ", dlerror()));
  return *static_cast<const ImageLibrary*>(library);
}

}  // namespace tessera::bake
