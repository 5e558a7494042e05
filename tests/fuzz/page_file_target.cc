// Page files. An input is a byte of options and then the file, whose checksums are put right first
// so that they do not stop the fuzzer. A page that is read must be what its entry says.
#include <lz4.h>
#include <sys/mman.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "common/base/hash.h"
#include "common/format/page_file_reader.h"
#include "tests/fuzz/sample_page_file.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"
#include "tests/support/must.h"

namespace tessera::fuzz {
namespace {

enum Option : uint8_t {
  kLeaveHeaderChecksum = 1,
  kLeaveEntryChecks = 2,
  kLeavePageHashes = 4,
  kInArchive = 8,
  kHeaderGiven = 16,  // As in the daemon, which takes a client's word for the file's size.
  kBackwards = 32,
};

constexpr uint64_t kArchiveOffset = 100;
constexpr size_t kMaxPagesOfTile = 8;
constexpr size_t kMaxBytesToRead = 512 << 10;

using Texels = std::vector<std::byte>;

// One layer of one page.
struct Piece {
  uint64_t entry_number;
  size_t bytes;
  std::optional<Texels> stored;  // What the file has for it, unpacked.
};

void CheckLayout(const TextureLayout& layout) {
  for (const uint32_t number : {0U, layout.page_count() / 2, layout.page_count() - 1}) {
    const PageKey page = layout.PageAt(number);
    Require(layout.Contains(page) && layout.PageNumber(page) == number, "pages have one number");
    Require(layout.Contains(layout.Parent(page).value_or(page)), "a page's parent exists");
    layout.ForEachPageAbove(
        page, [&](PageKey above) { Require(layout.Contains(above), "the pages above exist"); });
  }
}

// The first pages of each tile, and its last.
std::vector<Piece> ChoosePieces(const PageFileHeader& header) {
  std::vector<Piece> pieces;
  size_t total = 0;
  for (uint32_t tile = 0; tile < header.tiles().size(); ++tile) {
    const TextureLayout& layout = header.tiles()[tile].layout;
    CheckLayout(layout);
    const uint32_t count = std::min<size_t>(layout.page_count(), kMaxPagesOfTile);
    for (uint32_t i = 0; i < count; ++i) {
      const PageKey page = layout.PageAt(i + 1 < count ? i : layout.page_count() - 1);
      for (uint32_t layer = 0; layer < layout.layer_count() && total < kMaxBytesToRead; ++layer) {
        pieces.push_back(
            {header.EntryNumber(tile, page, layer), layout.ShapeOf(page.mip(), layer).bytes()});
        Require(pieces.back().entry_number < header.entry_count(), "every page has an entry");
        total += pieces.back().bytes;
      }
    }
  }
  return pieces;
}

// What docs/page-file.md says that an entry stands for, without the reader's help.
std::optional<Texels> Unpack(Bytes file, const IndexEntry& entry, size_t size) {
  if (entry.offset > file.size() || entry.stored_bytes > file.size() - entry.offset) return {};
  const Bytes stored = file.subspan(entry.offset, entry.stored_bytes);
  Texels texels(size);
  size_t unpacked = 0;
  if (entry.compression == static_cast<uint32_t>(Compression::kNone)) {
    texels.assign(stored.begin(), stored.end());
    unpacked = stored.size();
  } else if (entry.compression == static_cast<uint32_t>(Compression::kLz4)) {
    unpacked = LZ4_decompress_safe(reinterpret_cast<const char*>(stored.data()),
                                   reinterpret_cast<char*>(texels.data()), stored.size(), size);
  } else {
    unpacked = ZSTD_decompress(texels.data(), size, stored.data(), stored.size());
  }
  return unpacked == size ? std::optional(texels) : std::nullopt;
}

Result<PageFileHeader> SealAndParseHeader(std::span<std::byte> file, uint8_t options) {
  const size_t size = PageFileHeader::SizeFromPrefix(file).value_or(SIZE_MAX);
  if (size > file.size()) return PageFileHeader::Parse(file);
  if ((options & kLeaveHeaderChecksum) == 0) {
    const ContentHash checksum = HashBytes(file.first(size - sizeof checksum));
    std::memcpy(&file[size - sizeof checksum], &checksum, sizeof checksum);
  }
  return PageFileHeader::Parse(file.first(size));
}

void SealEntries(std::span<std::byte> file, const PageFileHeader& header, uint8_t options,
                 std::span<Piece> pieces) {
  const auto for_each_entry = [&](auto visit) {
    for (Piece& piece : pieces) {
      const uint64_t at = header.index_offset() + piece.entry_number * sizeof(IndexEntry);
      if (at + sizeof(IndexEntry) > file.size()) continue;
      IndexEntry entry;
      std::memcpy(&entry, &file[at], sizeof entry);
      visit(piece, entry);
      std::memcpy(&file[at], &entry, sizeof entry);
    }
  };
  for_each_entry([&](const Piece& piece, IndexEntry& entry) {
    if ((options & kLeavePageHashes) == 0)
      entry.hash = HashBytes(Unpack(file, entry, piece.bytes).value_or(Texels()));
    if ((options & kLeaveEntryChecks) == 0)
      entry.check = entry.ExpectedCheck(piece.entry_number, header.content_id);
  });
  // Only now, as an entry may point into the index.
  for_each_entry([&](Piece& piece, const IndexEntry& entry) {
    piece.stored = Unpack(file, entry, piece.bytes);
  });
}

// Returns whether all could be read.
bool ReadPieces(const PageFileReader& reader, std::span<const Piece> pieces) {
  size_t total = 0;
  for (const Piece& piece : pieces) total += piece.bytes;
  Texels staging(total);
  std::vector<PageRead> reads;
  for (std::span<std::byte> rest = staging; const Piece& piece : pieces) {
    reads.push_back({.entry_number = piece.entry_number, .into = rest.first(piece.bytes)});
    rest = rest.subspan(piece.bytes);
  }
  reader.Read(reads);
  for (size_t i = 0; i < pieces.size(); ++i) {
    Texels texels(pieces[i].bytes);
    PageRead alone{.entry_number = pieces[i].entry_number, .into = texels};
    reader.Read({&alone, 1});
    if (!reads[i].status.ok()) continue;
    Require(alone.status.ok() && texels == pieces[i].stored, "a page can also be read alone");
    Require(std::memcmp(reads[i].into.data(), texels.data(), texels.size()) == 0,
            "a page is what the file has for it");
    IndexEntry entry;
    RequireOk(reader.ReadEntries(pieces[i].entry_number, {&entry, 1}));
    Require(reads[i].hash == HashBytes(texels) && reads[i].hash == entry.hash,
            "a page has the hash of its texels and of its entry");
  }
  return std::ranges::all_of(reads, [](const PageRead& read) { return read.status.ok(); });
}

bool Run(Bytes input) {
  if (input.empty()) return false;
  const auto options = static_cast<uint8_t>(input[0]);
  std::vector<std::byte> file(input.begin() + 1, input.end());
  const Result<PageFileHeader> header = SealAndParseHeader(file, options);
  std::vector<Piece> pieces;
  if (header.ok()) {
    const std::vector<std::byte> written = header->Serialize();
    Require(test::Must(PageFileHeader::Parse(written)).Serialize() == written,
            "a header that is written reads the same");
    pieces = ChoosePieces(*header);
    SealEntries(file, *header, options, pieces);
  }

  const uint64_t offset = (options & kInArchive) != 0 ? kArchiveOffset : 0;
  UniqueFd fd(memfd_create("page file", MFD_CLOEXEC));
  RequireOk(WriteAt(fd.get(), offset, file));
  const Result<PageFileReader> reader =
      header.ok() && (options & kHeaderGiven) != 0
          ? PageFileReader(std::move(fd), offset, *header)
          : PageFileReader::Open(std::move(fd), {offset, offset == 0 ? 0 : file.size()});
  if (!reader.ok()) return false;
  Require(header.ok(), "a file opens only if its header parses");
  if ((options & kBackwards) != 0) std::ranges::reverse(pieces);
  return ReadPieces(*reader, pieces);
}

std::vector<std::string> Seeds() {
  const test::TempDir folder;
  const TextureDesc plain{
      .width = 40, .height = 20, .page_size = 16, .border = 0, .layers = {{Format::kBc4}}};
  const TextureDesc layered{.width = 20,
                            .height = 9,
                            .mips = 2,
                            .page_size = 16,
                            .layers = {{Format::kBc1}, {Format::kBc7, Usage::kNormal}}};
  std::vector<std::string> seeds;
  for (const Compression compression :
       {Compression::kNone, Compression::kLz4, Compression::kZstd}) {
    WriteSamplePageFile(folder / "plain", plain, 1, compression);
    WriteSamplePageFile(folder / "layered", layered, 2, compression);
    for (const int options : {0, kLeaveHeaderChecksum | kLeaveEntryChecks | kLeavePageHashes,
                              kInArchive | kHeaderGiven | kBackwards}) {
      for (const char* name : {"plain", "layered"})
        seeds.push_back(static_cast<char>(options) + test::ReadFile(folder / name));
    }
  }
  return seeds;
}

}  // namespace

Target PageFileTarget() { return {Run, Seeds}; }

}  // namespace tessera::fuzz
