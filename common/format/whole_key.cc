#include "common/format/whole_key.h"

#include <cstring>

#include "common/base/status.h"

namespace tessera {
namespace {

constexpr size_t kRowsAtOnce = 1024;

}  // namespace

Status WholeKey::Check() const {
  RETURN_IF_ERROR(plan.Check());
  const bool rgba8 = plan.format == Format::kRgba8 || plan.format == Format::kRgba8Srgb;
  if (channels == 0 || (rgba8 && (channels == 3 || channels == 4))) return OkStatus();
  return InvalidArgumentError("only 3 or 4 channels of RGBA8 can be checked against a key");
}

void RowHasher::Add(ContentHash row) {
  if (rows_.size() == kRowsAtOnce) rows_ = {Finish()};
  rows_.push_back(row);
}

bool RowHasher::AddTexels(std::span<const std::byte> rows, uint32_t width, uint32_t channels) {
  const size_t row_bytes = size_t{width} * 4;
  // Each texel is written whole, and the next goes over its alpha.
  std::vector<std::byte> packed(channels == 3 ? size_t{width} * 3 + 1 : 0);
  uint32_t all_bits = UINT32_MAX;
  for (; !rows.empty(); rows = rows.subspan(row_bytes)) {
    if (channels == 4) {
      Add(HashBytes(rows.first(row_bytes)));
      continue;
    }
    std::byte* next = packed.data();
    for (size_t at = 0; at < row_bytes; at += 4, next += 3) {
      uint32_t texel = 0;
      std::memcpy(&texel, &rows[at], sizeof texel);
      std::memcpy(next, &texel, sizeof texel);
      all_bits &= texel;
    }
    Add(HashBytes({packed.data(), next}));
  }
  return all_bits >> 24 == 255;
}

}  // namespace tessera
