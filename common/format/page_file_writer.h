#ifndef TESSERA_COMMON_FORMAT_PAGE_FILE_WRITER_H_
#define TESSERA_COMMON_FORMAT_PAGE_FILE_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/atomic_file.h"
#include "common/base/hash.h"
#include "common/base/hash_map.h"
#include "common/base/status.h"
#include "common/format/page_file.h"

namespace tessera {

// One layer of one page as it goes to disk.
struct PackedPage {
  std::vector<std::byte> stored;
  Compression compression = Compression::kNone;
  uint32_t texel_bytes = 0;
  ContentHash hash;
};

// Hashes the texels, and compresses them if that saves enough to be worth the daemon's time.
// Runs on any thread.
PackedPage PackPage(std::span<const std::byte> texels, Compression compression);

// Writes a page file, which appears whole at Finish() or not at all. Identical pages are stored
// once. The same pages, added in the same order, give the same bytes.
class PageFileWriter {
 public:
  static Result<PageFileWriter> Create(const std::string& path, PageFileHeader header);
  // Into an empty file that the caller keeps open. Errors start with `name`.
  PageFileWriter(int fd, std::string name, PageFileHeader header);

  // Pages may come in any order, and lie in the file in that order.
  Status Add(uint32_t tile, PageKey page, uint32_t layer, const PackedPage& packed);

  // Until Finish(), the header may be replaced by one with the same pages: a layer's fallback, for
  // one, is known only after its last mip.
  PageFileHeader& header() { return header_; }

  // Fails if a page is missing.
  Status Finish();

 private:
  struct LowBits {
    size_t operator()(ContentHash hash) const { return hash.low; }
  };

  Status Flush();

  std::optional<AtomicFile> file_;
  int fd_;
  std::string name_;
  PageFileHeader header_;
  std::vector<IndexEntry> index_;
  tsl::robin_map<ContentHash, uint64_t, LowBits> first_entry_with_;
  uint64_t flushed_end_;
  std::vector<std::byte> unflushed_;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_PAGE_FILE_WRITER_H_
