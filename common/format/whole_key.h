// What tells one whole texture from another.
#ifndef TESSERA_COMMON_FORMAT_WHOLE_KEY_H_
#define TESSERA_COMMON_FORMAT_WHOLE_KEY_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/base/hash.h"
#include "common/format/whole_plan.h"

namespace tessera {

struct WholeKey {
  // Safe on untrusted input.
  Status Check() const;

  WholePlan plan;
  ContentHash content;
  ContentHash recipe;  // Of whatever else decides the texels.
  // 3 or 4: `content` is the RowHasher's hash of mip 0, taken with so many bytes a texel, and the
  // daemon checks it. With 3, alpha is 255. 0: it is a hash of something that the daemon never
  // sees.
  uint32_t channels = 0;

  bool operator==(const WholeKey&) const = default;
};

// Where in GPU memory a whole texture lies. The same key can have a copy in each place.
enum class WholeMemory : uint8_t { kAny, kOwn, kBlock };

// Hashes the hashes of rows, so that neither their stride nor how they are divided up matters.
class RowHasher {
 public:
  void Add(ContentHash row);
  // Rows of RGBA8 texels, as a key with so many `channels` has them. False if alpha is left out
  // and is not 255.
  bool AddTexels(std::span<const std::byte> rows, uint32_t width, uint32_t channels);
  ContentHash Finish() const { return HashBytes(std::as_bytes(std::span(rows_))); }

 private:
  std::vector<ContentHash> rows_;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_WHOLE_KEY_H_
