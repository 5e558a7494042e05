#ifndef TESSERA_COMMON_FORMAT_PAGE_KEY_H_
#define TESSERA_COMMON_FORMAT_PAGE_KEY_H_

#include <compare>
#include <cstdint>
#include <utility>

namespace tessera {

// A page's address, packed the same way in the protocol, the core and the shaders:
//
//    63          37 36  32 31      16 15       0
//   |   texture    |  mip |    y     |    x     |
class PageKey {
 public:
  static constexpr uint32_t kMaxTexture = (1U << 27) - 1;

  constexpr PageKey() = default;
  constexpr explicit PageKey(uint64_t bits) : bits_(bits) {}
  constexpr PageKey(uint32_t texture, uint32_t mip, uint32_t x, uint32_t y)
      : bits_(uint64_t{texture} << 37 | uint64_t{mip} << 32 | uint64_t{y} << 16 | x) {}

  constexpr uint64_t bits() const { return bits_; }
  constexpr uint32_t texture() const { return bits_ >> 37; }
  constexpr uint32_t mip() const { return (bits_ >> 32) & 31; }
  constexpr uint32_t y() const { return (bits_ >> 16) & 0xffff; }
  constexpr uint32_t x() const { return bits_ & 0xffff; }

  // The same place in another texture.
  constexpr PageKey In(uint32_t other_texture) const { return {other_texture, mip(), x(), y()}; }

  auto operator<=>(const PageKey&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, PageKey key) {
    return State::combine(std::move(state), key.bits_);
  }

 private:
  uint64_t bits_ = 0;
};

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
