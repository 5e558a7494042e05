#ifndef TESSERA_TESTS_FUZZ_SAMPLE_PAGE_FILE_H_
#define TESSERA_TESTS_FUZZ_SAMPLE_PAGE_FILE_H_

#include <cstdint>
#include <string>

#include "common/format/page_file.h"

namespace tessera::fuzz {

// Writes a small page file, a UDIM set if it has several tiles. Its pages pack well, and some of
// them are identical.
void WriteSamplePageFile(const std::string& path, const TextureDesc& desc, uint32_t tile_count,
                         Compression compression);

}  // namespace tessera::fuzz

#endif  // TESSERA_TESTS_FUZZ_SAMPLE_PAGE_FILE_H_
