// Whole-file passes over a page file.
#ifndef TESSERA_TOOLS_BAKE_INSPECT_H_
#define TESSERA_TOOLS_BAKE_INSPECT_H_

#include <cstdint>

#include "common/base/status.h"
#include "common/format/page_file_reader.h"
#include "tools/bake/progress.h"

namespace tessera::bake {

// Here a page is one layer of one page.
struct StorageFacts {
  uint64_t pages = 0;
  uint64_t stored_pages = 0;      // Identical pages count once.
  uint64_t compressed_pages = 0;  // Of the stored ones.
  uint64_t texel_bytes = 0;       // Of all pages, unpacked.
};

// Reads and checks the index only.
Result<StorageFacts> MeasureStorage(const PageFileReader& file);

// Reads every page as the daemon would. The error names the first bad one, and counts them all.
Status Verify(const PageFileReader& file, Progress& progress);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_INSPECT_H_
