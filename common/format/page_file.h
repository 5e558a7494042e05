// The page file (.tsr): its header and index entries. docs/page-file.md specifies the bytes.
//
//   | header | index: an entry for each page and layer | stored pages, in any order |
#ifndef TESSERA_COMMON_FORMAT_PAGE_FILE_H_
#define TESSERA_COMMON_FORMAT_PAGE_FILE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/base/status.h"
#include "common/format/texture_layout.h"

namespace tessera {

inline constexpr uint32_t kPageFileVersion = 1;
inline constexpr uint32_t kFirstUdim = 1001;
inline constexpr uint32_t kLastUdim = 2000;

enum class Compression : uint8_t { kNone = 0, kLz4 = 1, kZstd = 2 };

// One image of the file. Tiles differ only in their size and number of mips.
struct PageFileTile {
  uint32_t udim;  // 0 in a file that is no UDIM set.
  TextureLayout layout;
  uint64_t first_entry = 0;  // Set by PageFileHeader.
};

class PageFileHeader {
 public:
  // The bytes that SizeFromPrefix() needs.
  static constexpr size_t kPrefixBytes = 16;

  // Takes one tile with udim 0, or UDIM tiles in rising order.
  static Result<PageFileHeader> Create(std::vector<PageFileTile> tiles);

  // Both are safe on untrusted input.
  static Result<size_t> SizeFromPrefix(std::span<const std::byte> prefix);
  static Result<PageFileHeader> Parse(std::span<const std::byte> bytes);

  std::vector<std::byte> Serialize() const;

  const std::vector<PageFileTile>& tiles() const { return tiles_; }
  uint64_t entry_count() const { return entry_count_; }
  uint64_t index_offset() const;
  uint64_t data_offset() const;

  uint64_t EntryNumber(uint32_t tile, PageKey page, uint32_t layer) const {
    const TextureLayout& layout = tiles_[tile].layout;
    return tiles_[tile].first_entry + uint64_t{layout.PageNumber(page)} * layout.layer_count() +
           layer;
  }

  uint64_t file_bytes = 0;
  // A hash of the index. It seeds each entry's check, so that entries of a file which was rewritten
  // in place are never taken for those of the file that was opened.
  ContentHash content_id;
  // The baker's hash of its inputs and options, by which it tells that a file is up to date.
  ContentHash recipe;

 private:
  PageFileHeader() = default;

  std::vector<PageFileTile> tiles_;
  uint64_t entry_count_ = 0;
};

// As stored, little-endian.
struct IndexEntry {
  uint64_t offset = 0;
  uint32_t stored_bytes : 24 = 0;
  uint32_t compression : 8 = 0;
  uint32_t check = 0;
  ContentHash hash;  // Of the page's texels, uncompressed.

  uint32_t ExpectedCheck(uint64_t entry_number, ContentHash content_id) const;
};
static_assert(sizeof(IndexEntry) == 32);

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_PAGE_FILE_H_
