#ifndef TESSERA_CLIENT_CORE_IDS_H_
#define TESSERA_CLIENT_CORE_IDS_H_

#include <cstdint>

#include "common/base/ids.h"
#include "common/format/page_file.h"
#include "common/format/page_key.h"
#include "tessera/pages.h"

namespace tessera {

// The number by which shaders know a texture, or one tile of a UDIM set. The daemon knows it by a
// TextureHandle, which is new each time that it is opened there.
enum class TextureIndex : uint32_t {};
using ShaderPage = PageOf<TextureIndex>;
inline constexpr TextureHandle kNoHandle{};

// Counts the publications of the page table. A frame sees one version from start to end.
enum class TableVersion : uint64_t {};
constexpr TableVersion Next(TableVersion version) { return TableVersion{Raw(version) + 1}; }

// A call that waits for an answer.
enum class CallId : uint64_t {};

// A UDIM set takes a run of indices: its own, then a grid of tiles, ten to a row.
constexpr TextureIndex IndexOfTile(Texture set, uint32_t udim) {
  return TextureIndex{udim == 0 ? set.index : set.index + 1 + udim - kFirstUdim};
}

}  // namespace tessera

#endif  // TESSERA_CLIENT_CORE_IDS_H_
