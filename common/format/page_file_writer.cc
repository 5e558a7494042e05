#include "common/format/page_file_writer.h"

#include <fcntl.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "common/base/status.h"

namespace tessera {
namespace {

constexpr size_t kFlushBytes = 1 << 20;

// Returns the compressed size, or 0 if it does not fit.
size_t Compress(Compression compression, std::span<const std::byte> texels,
                std::span<std::byte> into) {
  if (compression == Compression::kLz4) {
    return LZ4_compress_default(reinterpret_cast<const char*>(texels.data()),
                                reinterpret_cast<char*>(into.data()), texels.size(), into.size());
  }
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> kContext(
      ZSTD_createCCtx(), &ZSTD_freeCCtx);
  const size_t size = ZSTD_compressCCtx(kContext.get(), into.data(), into.size(), texels.data(),
                                        texels.size(), ZSTD_CLEVEL_DEFAULT);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

}  // namespace

PackedPage PackPage(std::span<const std::byte> texels, Compression compression) {
  PackedPage packed{.texel_bytes = static_cast<uint32_t>(texels.size()), .hash = HashBytes(texels)};
  if (compression != Compression::kNone) {
    // LZ4 is chosen for speed and has to save half; zstd is chosen for size.
    packed.stored.resize(texels.size() -
                         texels.size() / (compression == Compression::kLz4 ? 2 : 16));
    packed.stored.resize(Compress(compression, texels, packed.stored));
  }
  if (packed.stored.empty()) {
    packed.stored.assign(texels.begin(), texels.end());
  } else {
    packed.compression = compression;
  }
  return packed;
}

Result<PageFileWriter> PageFileWriter::Create(const std::string& path, PageFileHeader header) {
  ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  PageFileWriter writer(file.fd(), file.path(), std::move(header));
  writer.file_.emplace(std::move(file));
  return writer;
}

PageFileWriter::PageFileWriter(int fd, std::string name, PageFileHeader header)
    : fd_(fd),
      name_(std::move(name)),
      header_(std::move(header)),
      index_(header_.entry_count()),
      flushed_end_(header_.data_offset()) {}

Status PageFileWriter::Add(uint32_t tile, PageKey page, uint32_t layer, const PackedPage& packed) {
  const TextureLayout& layout = header_.tiles().at(tile).layout;
  if (!layout.Contains(page) || layer >= layout.layer_count() ||
      packed.texel_bytes != layout.ShapeOf(page.mip(), layer).bytes()) {
    return InvalidArgumentError("a page does not match the file's layout");
  }
  const uint64_t number = header_.EntryNumber(tile, page, layer);
  if (index_[number].offset != 0) return InvalidArgumentError("a page was added twice");
  const auto [first, is_new] = first_entry_with_.try_emplace(packed.hash, number);
  if (!is_new) {
    index_[number] = index_[first->second];
    return OkStatus();
  }
  index_[number] = {.offset = flushed_end_ + unflushed_.size(),
                    .stored_bytes = static_cast<uint32_t>(packed.stored.size()),
                    .compression = static_cast<uint32_t>(packed.compression),
                    .hash = packed.hash};
  unflushed_.insert(unflushed_.end(), packed.stored.begin(), packed.stored.end());
  return unflushed_.size() < kFlushBytes ? OkStatus() : Flush();
}

Status PageFileWriter::Flush() {
  RETURN_IF_ERROR(Annotate(WriteAt(fd_, flushed_end_, unflushed_), name_));
  // Starts the disk now, so that the sync at the end has little left to wait for.
  sync_file_range(fd_, flushed_end_, unflushed_.size(), SYNC_FILE_RANGE_WRITE);
  flushed_end_ += unflushed_.size();
  unflushed_.clear();
  return OkStatus();
}

Status PageFileWriter::Finish() {
  if (header_.entry_count() != index_.size() ||
      std::ranges::any_of(index_, [](const IndexEntry& entry) { return entry.offset == 0; })) {
    return FailedPreconditionError("a page of the file was never added");
  }
  RETURN_IF_ERROR(Flush());
  const std::span<const std::byte> index_bytes = std::as_bytes(std::span(index_));
  header_.file_bytes = flushed_end_;
  header_.content_id = HashBytes(index_bytes);
  for (uint64_t number = 0; number < index_.size(); ++number) {
    index_[number].check = index_[number].ExpectedCheck(number, header_.content_id);
  }
  Status written = WriteAt(fd_, header_.index_offset(), index_bytes);
  written.Update(WriteAt(fd_, 0, header_.Serialize()));
  RETURN_IF_ERROR(Annotate(written, name_));
  return file_ ? file_->Commit() : OkStatus();
}

}  // namespace tessera
