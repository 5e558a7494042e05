#ifndef TESSERA_TOOLS_BAKE_PIPELINE_H_
#define TESSERA_TOOLS_BAKE_PIPELINE_H_

#include <cstdint>
#include <memory>
#include <span>

#include "common/base/status.h"
#include "common/format/page_file_writer.h"
#include "common/texels/layer_stream.h"
#include "tools/bake/progress.h"
#include "tools/bake/texels.h"

namespace tessera::bake {

// Streams one tile's layers into `writer`. Reading, filtering, encoding and writing overlap, a few
// strips at a time. Pages are written in an order that no thread's timing changes, with a page's
// layers next to each other.
Status WritePages(std::span<const std::unique_ptr<LayerStream>> layers, uint32_t tile,
                  Compression compression, PageFileWriter& writer, Progress& progress);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_PIPELINE_H_
