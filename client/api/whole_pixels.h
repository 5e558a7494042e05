#ifndef TESSERA_CLIENT_API_WHOLE_PIXELS_H_
#define TESSERA_CLIENT_API_WHOLE_PIXELS_H_

#include <cstddef>
#include <span>

#include "common/format/whole_key.h"
#include "common/texels/pixel_texture.h"

namespace tessera {

// The whole texture that an application's pixels stand for. It borrows them.
class WholePixels {
 public:
  // Hashes the pixels, and makes no mips.
  static Result<WholePixels> Create(Pixels pixels, const WholeOptions& options);

  const WholeKey& key() const { return key_; }
  // Fills the plan's bytes.
  Status Write(std::span<std::byte> texels) const;

 private:
  WholePixels(const PixelTexture& texture, const WholeKey& key) : texture_(texture), key_(key) {}

  PixelTexture texture_;
  WholeKey key_;
};

}  // namespace tessera

#endif  // TESSERA_CLIENT_API_WHOLE_PIXELS_H_
