// Puts pages back together: into tightly packed rows of texels or blocks, without borders. A band
// is the part of a level that one row of pages covers.
#ifndef TESSERA_COMMON_TEXELS_PAGE_FILE_LEVELS_H_
#define TESSERA_COMMON_TEXELS_PAGE_FILE_LEVELS_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/base/status.h"
#include "common/format/page_file_reader.h"

namespace tessera {

// Where that page's band starts in its level.
uint64_t BandOffset(const TextureLayout& layout, PageKey page, uint32_t layer);

void CopyPageIntoBand(const TextureLayout& layout, PageKey page, uint32_t layer,
                      std::span<const std::byte> bytes, std::byte* band);
Status ReadPageIntoBand(const PageFileReader& file, uint32_t tile, PageKey page, uint32_t layer,
                        std::byte* band);

// `into` has the level's ImageBytes().
Status ReadLevel(const PageFileReader& file, uint32_t tile, uint32_t layer, uint32_t mip,
                 std::span<std::byte> into);

}  // namespace tessera

#endif  // TESSERA_COMMON_TEXELS_PAGE_FILE_LEVELS_H_
