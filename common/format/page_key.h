#ifndef TESSERA_COMMON_FORMAT_PAGE_KEY_H_
#define TESSERA_COMMON_FORMAT_PAGE_KEY_H_

#include <compare>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "common/base/ids.h"

namespace tessera {

// A page's address, packed the same way in the protocol, the core and the shaders:
//
//    63          37 36  32 31      16 15       0
//   |   texture    |  mip |    y     |    x     |
//
// Textures are numbered in three ways: by a client's shaders, in a session, and by the daemon. Each
// has its own `TextureNumber` type, and In() is the only way from one to another.
template <typename TextureNumber>
class PageOf {
 public:
  static constexpr uint32_t kMaxTexture = (1U << 27) - 1;

  constexpr PageOf() = default;
  constexpr explicit PageOf(uint64_t bits) : bits_(bits) {}
  constexpr PageOf(TextureNumber texture, uint32_t mip, uint32_t x, uint32_t y)
      : bits_(static_cast<uint64_t>(texture) << 37 | uint64_t{mip} << 32 | uint64_t{y} << 16 | x) {}
  // A PageKey takes any numbering, for code that looks only at the place.
  template <typename Other>
    requires std::is_integral_v<TextureNumber>
  constexpr PageOf(PageOf<Other> page)  // NOLINT(google-explicit-constructor)
      : bits_(page.bits()) {}

  constexpr uint64_t bits() const { return bits_; }
  constexpr TextureNumber texture() const { return static_cast<TextureNumber>(bits_ >> 37); }
  constexpr uint32_t mip() const { return (bits_ >> 32) & 31; }
  constexpr uint32_t y() const { return (bits_ >> 16) & 0xffff; }
  constexpr uint32_t x() const { return bits_ & 0xffff; }

  // The same place in another texture.
  template <typename Other,
            typename Number = std::conditional_t<std::is_enum_v<Other>, Other, uint32_t>>
  constexpr PageOf<Number> In(Other texture) const {
    return {static_cast<Number>(texture), mip(), x(), y()};
  }

  auto operator<=>(const PageOf&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, PageOf key) {
    return State::combine(std::move(state), key.bits_);
  }

 private:
  uint64_t bits_ = 0;
};

// A page of a file or a trace, whose textures are simply counted.
using PageKey = PageOf<uint32_t>;

// The number under which a client has opened a texture in its session.
enum class TextureHandle : uint32_t {};
using WirePage = PageOf<TextureHandle>;

// A rectangle of one mip's pages, ends excluded.
struct PageRect {
  uint32_t mip = 0;
  uint32_t x0 = 0;
  uint32_t y0 = 0;
  uint32_t x1 = 0;
  uint32_t y1 = 0;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_PAGE_KEY_H_
