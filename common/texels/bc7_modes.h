// The eight modes of BC7. A block holds, from its lowest bit: the mode in unary, the partition, the
// rotation, the index selector, the endpoints channel by channel, their parity bits, the indices.
#ifndef TESSERA_COMMON_TEXELS_BC7_MODES_H_
#define TESSERA_COMMON_TEXELS_BC7_MODES_H_

#include <array>
#include <cstdint>

namespace tessera::codec {

// Who has a parity bit, which is appended to every channel of an endpoint.
enum class Parity : uint8_t { kNone, kEachSubset, kEachEndpoint };

struct Bc7Mode {
  int subsets;
  int partition_bits;
  int rotation_bits;  // A rotation of 1 to 3 swaps alpha with red, green or blue.
  int selector_bits;  // A selector of 1 swaps the two sets of indices.
  int color_bits;
  int alpha_bits;
  Parity parity;
  int index_bits;
  int second_index_bits;  // Where alpha has indices of its own.
};

inline constexpr std::array<Bc7Mode, 8> kBc7Modes = {{
    {3, 4, 0, 0, 4, 0, Parity::kEachEndpoint, 3, 0},
    {2, 6, 0, 0, 6, 0, Parity::kEachSubset, 3, 0},
    {3, 6, 0, 0, 5, 0, Parity::kNone, 2, 0},
    {2, 6, 0, 0, 7, 0, Parity::kEachEndpoint, 2, 0},
    {1, 0, 2, 1, 5, 6, Parity::kNone, 2, 3},
    {1, 0, 2, 0, 7, 8, Parity::kNone, 2, 2},
    {1, 0, 0, 0, 7, 7, Parity::kEachEndpoint, 4, 0},
    {2, 6, 0, 0, 5, 5, Parity::kEachEndpoint, 2, 0},
}};

}  // namespace tessera::codec

#endif  // TESSERA_COMMON_TEXELS_BC7_MODES_H_
