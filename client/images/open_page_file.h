// Page files, and images that tessera-bake makes page files of in the user's cache. An image is
// known by its bytes, its file name and the options, and is baked once however many processes ask.
#ifndef TESSERA_CLIENT_IMAGES_OPEN_PAGE_FILE_H_
#define TESSERA_CLIENT_IMAGES_OPEN_PAGE_FILE_H_

#include <memory>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/format/page_file_reader.h"
#include "tessera/pixels.h"

namespace tessera {

struct OpenedPageFile {
  PageFileReader reader;
  std::string path;                  // Absolute.
  std::shared_ptr<const void> hold;  // Keeps a baked image in the cache.
};

// `path` is an image unless it starts as a page file does, or ends in .tsr. The baker has its
// defaults, and $TESSERA_BAKE_TIMEOUT seconds.
Result<OpenedPageFile> OpenPageFileOrImage(const std::string& path);

// An image is baked without loss unless options.compress. The baker works out what is left at its
// default: Usage::kColor and AlphaMode::kData.
Result<OpenedPageFile> OpenPageFileOrImage(const std::string& path, const PixelOptions& options,
                                           Clock::time_point deadline);

// The page file with these images as layers, and these options of tessera-bake.
Result<OpenedPageFile> BakeIntoCache(const std::vector<std::string>& images,
                                     const std::vector<std::string>& options);

}  // namespace tessera

#endif  // TESSERA_CLIENT_IMAGES_OPEN_PAGE_FILE_H_
