#include "common/format/page_file_reader.h"

#include <fcntl.h>
#include <lz4.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <zstd.h>

#include <array>
#include <memory>
#include <vector>

#include "common/base/hash.h"
#include "common/base/status.h"
#include "fmt/format.h"

namespace tessera {
namespace {

// Entries this close together are fetched by one system call.
constexpr uint64_t kIndexWindow = 128;
// Neighbouring pages are read together up to a size that the hash still finds in the CPU's cache.
constexpr size_t kMaxExtentBytes = 256 << 10;

bool Decompress(Compression compression, std::span<const std::byte> stored,
                std::span<std::byte> into) {
  if (compression == Compression::kLz4) {
    return LZ4_decompress_safe(reinterpret_cast<const char*>(stored.data()),
                               reinterpret_cast<char*>(into.data()), stored.size(),
                               into.size()) == std::ssize(into);
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(
      ZSTD_createDCtx(), &ZSTD_freeDCtx);
  return ZSTD_decompressDCtx(kContext.get(), into.data(), into.size(), stored.data(),
                             stored.size()) == into.size();
}

}  // namespace

// One call of Read().
class PageFileReader::Batch {
 public:
  Batch(const PageFileReader& file, std::span<PageRead> reads)
      : file_(file), reads_(reads), entries_(reads.size()) {}

  void Run() {
    for (size_t next = 0; next < reads_.size();) next = LookUpFrom(next);
    for (size_t next = 0; next < reads_.size();) next = ReadFrom(next);
  }

 private:
  bool FetchCached(uint64_t offset, std::span<std::byte> into) const {
    const iovec vector{into.data(), into.size()};
    return preadv2(file_.fd(), &vector, 1, file_.offset_ + offset, RWF_NOWAIT) == std::ssize(into);
  }

  Status Fetch(uint64_t offset, std::span<std::byte> into) const {
    return ReadAt(file_.fd(), file_.offset_ + offset, into);
  }

  // Fills entries_ from `first` on, as far as one window reaches; returns where it stopped.
  size_t LookUpFrom(size_t first) {
    const uint64_t base = reads_[first].entry_number;
    size_t end = first + 1;
    while (end < reads_.size() && reads_[end].entry_number >= reads_[end - 1].entry_number &&
           reads_[end].entry_number < base + kIndexWindow)
      ++end;
    window_.resize(reads_[end - 1].entry_number - base + 1);
    const Status status = Fetch(file_.header_.index_offset() + base * sizeof(IndexEntry),
                                std::as_writable_bytes(std::span(window_)));
    for (size_t i = first; i < end; ++i) {
      entries_[i] = window_[reads_[i].entry_number - base];
      reads_[i].status =
          status.ok() ? file_.CheckEntry(entries_[i], reads_[i].entry_number) : status;
    }
    return end;
  }

  bool IsPlain(size_t i) const {
    return reads_[i].status.ok() && entries_[i].compression == 0 &&
           entries_[i].stored_bytes == reads_[i].into.size();
  }

  // At the first page that is not cached, has the disk start on all the rest at once.
  Status FetchPages(size_t first, std::span<std::byte> into) {
    if (!advised_ && reads_.size() > 1) {
      if (FetchCached(entries_[first].offset, into)) return OkStatus();
      advised_ = true;
      for (size_t i = first; i < reads_.size();) {
        const uint64_t start = entries_[i].offset;
        uint64_t end = start;
        for (; i < reads_.size() && entries_[i].offset == end; ++i) end += entries_[i].stored_bytes;
        if (end > start)
          posix_fadvise(file_.fd(), file_.offset_ + start, end - start, POSIX_FADV_WILLNEED);
      }
    }
    return Fetch(entries_[first].offset, into);
  }

  // Reads page `first` and those that follow it both in the file and in memory.
  size_t ReadFrom(size_t first) {
    PageRead& read = reads_[first];
    if (!read.status.ok()) return first + 1;
    if (!IsPlain(first)) {
      read.status = ReadCompressed(first);
      Verify(first);
      return first + 1;
    }
    size_t end = first + 1;
    size_t bytes = read.into.size();
    while (end < reads_.size() && bytes < kMaxExtentBytes && IsPlain(end) &&
           entries_[end].offset == entries_[first].offset + bytes &&
           reads_[end].into.data() == read.into.data() + bytes) {
      bytes += reads_[end++].into.size();
    }
    const bool whole = FetchPages(first, {read.into.data(), bytes}).ok();
    for (size_t i = first; i < end; ++i) {
      if (!whole) reads_[i].status = Fetch(entries_[i].offset, reads_[i].into);
      Verify(i);
    }
    return end;
  }

  Status ReadCompressed(size_t i) {
    const IndexEntry& entry = entries_[i];
    if (entry.compression != 0 && entry.stored_bytes <= reads_[i].into.size()) {
      stored_.resize(entry.stored_bytes);
      RETURN_IF_ERROR(FetchPages(i, stored_));
      if (Decompress(static_cast<Compression>(entry.compression), stored_, reads_[i].into))
        return OkStatus();
    }
    return DataLossError("a page is damaged: it does not unpack to its size");
  }

  void Verify(size_t i) {
    PageRead& read = reads_[i];
    if (!read.status.ok()) return;
    read.hash = HashBytes(read.into);
    if (read.hash != entries_[i].hash)
      read.status = DataLossError("a page is damaged: its checksum does not match");
  }

  const PageFileReader& file_;
  std::span<PageRead> reads_;
  bool advised_ = false;
  std::vector<IndexEntry> entries_;
  std::vector<IndexEntry> window_;
  std::vector<std::byte> stored_;
};

Result<PageFileReader> PageFileReader::Open(const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenForReading(path));
  Result<PageFileReader> reader = Open(std::move(fd));
  RETURN_IF_ERROR(Annotate(reader.status(), path));
  return reader;
}

Result<PageFileReader> PageFileReader::Open(UniqueFd fd, FileRange range) {
  struct stat facts{};
  if (fstat(fd.get(), &facts) != 0) return ErrnoError("cannot examine the file");
  if (!S_ISREG(facts.st_mode)) return InvalidArgumentError("not a regular file");
  const uint64_t size = facts.st_size;
  uint64_t available = size - std::min(size, range.offset);
  if (range.length != 0) available = std::min(available, range.length);

  std::vector<std::byte> bytes(std::min<uint64_t>(available, PageFileHeader::kPrefixBytes));
  RETURN_IF_ERROR(ReadAt(fd.get(), range.offset, bytes));
  ASSIGN_OR_RETURN(const size_t header_bytes, PageFileHeader::SizeFromPrefix(bytes));
  bytes.resize(header_bytes);
  RETURN_IF_ERROR(ReadAt(fd.get(), range.offset, bytes));
  ASSIGN_OR_RETURN(PageFileHeader header, PageFileHeader::Parse(bytes));
  if (available < header.file_bytes) {
    return DataLossError(fmt::format("the file is truncated: {} of its {} bytes are there",
                                     available, header.file_bytes));
  }
  return PageFileReader(std::move(fd), range.offset, std::move(header));
}

void PageFileReader::Read(std::span<PageRead> reads) const { Batch(*this, reads).Run(); }

Status PageFileReader::ReadPage(uint32_t tile, PageKey page, uint32_t layer,
                                std::span<std::byte> into) const {
  PageRead read{.entry_number = header_.EntryNumber(tile, page, layer), .into = into};
  Read({&read, 1});
  return read.status;
}

Status PageFileReader::ReadEntries(uint64_t first, std::span<IndexEntry> entries) const {
  RETURN_IF_ERROR(ReadAt(fd(), offset_ + header_.index_offset() + first * sizeof(IndexEntry),
                         std::as_writable_bytes(entries)));
  for (size_t i = 0; i < entries.size(); ++i) RETURN_IF_ERROR(CheckEntry(entries[i], first + i));
  return OkStatus();
}

Status PageFileReader::CheckEntry(const IndexEntry& entry, uint64_t number) const {
  const bool sound = entry.check == entry.ExpectedCheck(number, header_.content_id) &&
                     entry.compression <= static_cast<uint32_t>(Compression::kZstd) &&
                     entry.offset <= header_.file_bytes &&
                     entry.stored_bytes <= header_.file_bytes - entry.offset;
  return sound ? OkStatus()
               : DataLossError("the index is damaged, or the file was rewritten in place");
}

}  // namespace tessera
