#include "tools/bake/read/image_source.h"

#include <endian.h>
#include <zlib.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <string_view>

#include "common/base/file.h"
#include "common/base/status.h"
#include "tools/bake/image_library.h"
#include "tools/bake/parallel.h"
#include "tools/bake/read/container_source.h"
#include "tools/bake/read/dds.h"
#include "tools/bake/read/file_kinds.h"
#include "tools/bake/read/ktx2.h"
#include "tools/bake/read/webp.h"

namespace tessera::bake {
namespace {

constexpr size_t kSmallImageBytes = 64 << 20;

class MemoryImage : public ImageSource {
 public:
  MemoryImage(ImageInfo info, std::vector<std::vector<std::byte>> levels)
      : levels_(std::move(levels)) {
    info_ = std::move(info);
  }

  Status Read(uint32_t level, uint32_t first_row, std::span<std::byte> into) override {
    std::memcpy(into.data(), &levels_[level][first_row * info_.RowBytes(level)], into.size());
    return OkStatus();
  }

  const std::byte* RowInPlace(uint32_t y) const override {
    return &levels_[0][y * info_.RowBytes(0)];
  }

 private:
  std::vector<std::vector<std::byte>> levels_;
};

// Reads a whole level and undoes its EXIF orientation.
Result<std::vector<std::byte>> ReadUpright(ImageSource& source, uint32_t level) {
  const ImageInfo& info = source.info();
  const size_t width = MipSize(info.width, level);
  const size_t height = MipSize(info.height, level);
  std::vector<std::byte> stored(info.RowBytes(level) * height);
  RETURN_IF_ERROR(source.Read(level, 0, stored));
  if (info.orientation == 1) return stored;

  const int turn = info.orientation;
  const bool transposed = turn >= 5;
  const bool from_right = turn == 2 || turn == 3 || turn == 7 || turn == 8;
  const bool from_bottom = turn == 3 || turn == 4 || turn == 6 || turn == 7;
  const size_t bytes = info.pixel_bytes();
  std::vector<std::byte> upright(stored.size());
  ParallelFor(height, [&](size_t row) {
    const size_t y = from_bottom ? height - 1 - row : row;
    for (size_t column = 0; column < width; ++column) {
      const size_t x = from_right ? width - 1 - column : column;
      std::memcpy(&upright[(transposed ? x * height + y : y * width + x) * bytes],
                  &stored[(row * width + column) * bytes], bytes);
    }
  });
  return upright;
}

Status Hold(std::unique_ptr<ImageSource>& source) {
  ImageInfo info = source->info();
  std::vector<std::vector<std::byte>> levels(info.levels);
  for (uint32_t level = 0; level < info.levels; ++level) {
    ASSIGN_OR_RETURN(levels[level], ReadUpright(*source, level));
  }
  if (info.orientation >= 5) std::swap(info.width, info.height);
  if (info.orientation != 1) info.notes.emplace_back("turned upright, as its orientation tag asks");
  info.orientation = 1;
  source = std::make_unique<MemoryImage>(std::move(info), std::move(levels));
  return OkStatus();
}

// Finds damage before libpng does, which would print a message of its own beside ours.
Status CheckPngChunks(int fd) {
  struct {
    uint32_t size;
    std::array<char, 4> type;
  } chunk{};
  std::vector<std::byte> data(64 << 10);
  for (uint64_t offset = 8; std::string_view(chunk.type.data(), 4) != "IEND";) {
    RETURN_IF_ERROR(ReadAt(fd, offset, std::as_writable_bytes(std::span(&chunk, 1))));
    offset += sizeof chunk;
    uLong checksum = crc32(0, reinterpret_cast<const Bytef*>(chunk.type.data()), 4);
    for (const uint64_t end = offset + be32toh(chunk.size); offset < end;) {
      const size_t count = std::min<uint64_t>(data.size(), end - offset);
      RETURN_IF_ERROR(ReadAt(fd, offset, {data.data(), count}));
      checksum = crc32(checksum, reinterpret_cast<const Bytef*>(data.data()), count);
      offset += count;
    }
    uint32_t stored = 0;
    RETURN_IF_ERROR(ReadAt(fd, offset, std::as_writable_bytes(std::span(&stored, 1))));
    offset += sizeof stored;
    const bool ancillary = (chunk.type[0] & 0x20) != 0;
    if (be32toh(stored) != checksum && !ancillary)
      return DataLossError("damaged: a checksum does not match");
  }
  return OkStatus();
}

Result<std::unique_ptr<ImageSource>> OpenAsStored(const std::string& path) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) return ErrnoError(error.value(), "cannot open");
  if (size == 0) return InvalidArgumentError("the file is empty");
  ASSIGN_OR_RETURN(const UniqueFd file, OpenForReading(path));
  std::string start(std::min<uint64_t>(size, kMagicBytes), '\0');
  RETURN_IF_ERROR(ReadAt(file.get(), 0, std::as_writable_bytes(std::span(start))));

  ASSIGN_OR_RETURN(const std::string reader, ReaderFor(path, start));
  if (reader == "dds" || reader == "ktx2" || reader == "webp") {
    std::vector<std::byte> bytes(size);
    RETURN_IF_ERROR(ReadAt(file.get(), 0, bytes));
    if (reader == "webp") {
      ASSIGN_OR_RETURN(DecodedImage image, DecodeWebp(bytes));
      std::vector<std::vector<std::byte>> levels;
      levels.push_back(std::move(image.rows));
      return std::make_unique<MemoryImage>(std::move(image.info), std::move(levels));
    }
    ASSIGN_OR_RETURN(Container container, reader == "dds" ? ParseDds(bytes) : ParseKtx2(bytes));
    return MakeContainerSource(std::move(container), std::move(bytes));
  }
  if (reader == "png") RETURN_IF_ERROR(CheckPngChunks(file.get()));
  ASSIGN_OR_RETURN(const ImageLibrary library, LoadImageLibrary());
  return library.open(path, reader);
}

}  // namespace

Result<std::unique_ptr<ImageSource>> OpenImage(const std::string& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<ImageSource> source, OpenAsStored(path));
  if (source->info().orientation != 1) RETURN_IF_ERROR(Hold(source));
  return source;
}

Status HoldIfSmall(std::unique_ptr<ImageSource>& source) {
  const ImageInfo& info = source->info();
  const bool small = info.RowBytes(0) * info.height <= kSmallImageBytes;
  return small && source->Blocks(0).empty() ? Hold(source) : OkStatus();
}

std::unique_ptr<ImageSource> SolidImage(Pixel pixel) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(&pixel, 1));
  return std::make_unique<MemoryImage>(
      ImageInfo{.width = 1, .height = 1, .type = SampleType::kFloat32},
      std::vector<std::vector<std::byte>>{{bytes.begin(), bytes.end()}});
}

}  // namespace tessera::bake
