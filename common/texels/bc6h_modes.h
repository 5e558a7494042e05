// The fourteen modes of BC6H. A block holds, from its lowest bit: the mode's code, the endpoints in
// an order of the mode's own, five bits of partition if there are two subsets, the indices.
#ifndef TESSERA_COMMON_TEXELS_BC6H_MODES_H_
#define TESSERA_COMMON_TEXELS_BC6H_MODES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tessera::codec {

// Where a mode puts the bits of its endpoints.
class Bc6hLayout {
 public:
  // Consecutive bits of one channel of one endpoint.
  struct Run {
    uint8_t endpoint;
    uint8_t channel;
    uint8_t first_bit;
    uint8_t bits;
  };

  // "gy3:0" is bits 0 to 3 of the green of the third endpoint (w, x, y, z); "gy4" is one bit.
  constexpr explicit Bc6hLayout(std::string_view text) {
    for (size_t at = 0; at < text.size(); ++at) {
      Run& run = runs_[count_++];
      run.channel = std::string_view("rgb").find(text[at++]);
      run.endpoint = text[at++] - 'w';
      const int last_bit = Number(text, at);
      run.first_bit = at < text.size() && text[at] == ':' ? Number(text, ++at) : last_bit;
      run.bits = last_bit - run.first_bit + 1;
    }
  }

  constexpr std::span<const Run> runs() const { return {runs_.data(), count_}; }

 private:
  static constexpr int Number(std::string_view text, size_t& at) {
    int number = 0;
    while (at < text.size() && text[at] >= '0' && text[at] <= '9') {
      number = number * 10 + (text[at++] - '0');
    }
    return number;
  }

  std::array<Run, 24> runs_{};
  size_t count_ = 0;
};

struct Bc6hMode {
  int code;
  int subsets;
  int endpoint_bits;
  std::array<int, 3> delta_bits;  // For each channel of every endpoint but the first.
  Bc6hLayout layout;

  constexpr int code_bits() const { return code < 2 ? 2 : 5; }
  constexpr int index_bits() const { return subsets == 2 ? 3 : 4; }
  // Whether the other endpoints are stored as differences from the first.
  constexpr bool has_deltas() const { return delta_bits[0] != endpoint_bits; }
};

// clang-format off
inline constexpr std::array<Bc6hMode, 14> kBc6hModes = {{
    {0x00, 2, 10, {5, 5, 5}, Bc6hLayout(
        "gy4 by4 bz4 rw9:0 gw9:0 bw9:0 rx4:0 gz4 gy3:0 gx4:0 bz0 gz3:0 bx4:0 bz1 by3:0 ry4:0 bz2 "
        "rz4:0 bz3")},
    {0x01, 2, 7, {6, 6, 6}, Bc6hLayout(
        "gy5 gz5:4 rw6:0 bz1:0 by4 gw6:0 by5 bz2 gy4 bw6:0 bz3 bz5 bz4 rx5:0 gy3:0 gx5:0 gz3:0 "
        "bx5:0 by3:0 ry5:0 rz5:0")},
    {0x02, 2, 11, {5, 4, 4}, Bc6hLayout(
        "rw9:0 gw9:0 bw9:0 rx4:0 rw10 gy3:0 gx3:0 gw10 bz0 gz3:0 bx3:0 bw10 bz1 by3:0 ry4:0 bz2 "
        "rz4:0 bz3")},
    {0x06, 2, 11, {4, 5, 4}, Bc6hLayout(
        "rw9:0 gw9:0 bw9:0 rx3:0 rw10 gz4 gy3:0 gx4:0 gw10 gz3:0 bx3:0 bw10 bz1 by3:0 ry3:0 bz0 "
        "bz2 rz3:0 gy4 bz3")},
    {0x0A, 2, 11, {4, 4, 5}, Bc6hLayout(
        "rw9:0 gw9:0 bw9:0 rx3:0 rw10 by4 gy3:0 gx3:0 gw10 bz0 gz3:0 bx4:0 bw10 by3:0 ry3:0 bz2:1 "
        "rz3:0 bz4 bz3")},
    {0x0E, 2, 9, {5, 5, 5}, Bc6hLayout(
        "rw8:0 by4 gw8:0 gy4 bw8:0 bz4 rx4:0 gz4 gy3:0 gx4:0 bz0 gz3:0 bx4:0 bz1 by3:0 ry4:0 bz2 "
        "rz4:0 bz3")},
    {0x12, 2, 8, {6, 5, 5}, Bc6hLayout(
        "rw7:0 gz4 by4 gw7:0 bz2 gy4 bw7:0 bz4:3 rx5:0 gy3:0 gx4:0 bz0 gz3:0 bx4:0 bz1 by3:0 ry5:0 "
        "rz5:0")},
    {0x16, 2, 8, {5, 6, 5}, Bc6hLayout(
        "rw7:0 bz0 by4 gw7:0 gy5 gy4 bw7:0 gz5 bz4 rx4:0 gz4 gy3:0 gx5:0 gz3:0 bx4:0 bz1 by3:0 "
        "ry4:0 bz2 rz4:0 bz3")},
    {0x1A, 2, 8, {5, 5, 6}, Bc6hLayout(
        "rw7:0 bz1 by4 gw7:0 by5 gy4 bw7:0 bz5 bz4 rx4:0 gz4 gy3:0 gx4:0 bz0 gz3:0 bx5:0 by3:0 "
        "ry4:0 bz2 rz4:0 bz3")},
    {0x1E, 2, 6, {6, 6, 6}, Bc6hLayout(
        "rw5:0 gz4 bz1:0 by4 gw5:0 gy5 by5 bz2 gy4 bw5:0 gz5 bz3 bz5 bz4 rx5:0 gy3:0 gx5:0 gz3:0 "
        "bx5:0 by3:0 ry5:0 rz5:0")},
    {0x03, 1, 10, {10, 10, 10}, Bc6hLayout("rw9:0 gw9:0 bw9:0 rx9:0 gx9:0 bx9:0")},
    {0x07, 1, 11, {9, 9, 9}, Bc6hLayout("rw9:0 gw9:0 bw9:0 rx8:0 rw10 gx8:0 gw10 bx8:0 bw10")},
    {0x0B, 1, 12, {8, 8, 8}, Bc6hLayout(
        "rw9:0 gw9:0 bw9:0 rx7:0 rw11 rw10 gx7:0 gw11 gw10 bx7:0 bw11 bw10")},
    {0x0F, 1, 16, {4, 4, 4}, Bc6hLayout(
        "rw9:0 gw9:0 bw9:0 rx3:0 rw15 rw14 rw13 rw12 rw11 rw10 gx3:0 gw15 gw14 gw13 gw12 gw11 gw10 "
        "bx3:0 bw15 bw14 bw13 bw12 bw11 bw10")},
}};
// clang-format on

}  // namespace tessera::codec

#endif  // TESSERA_COMMON_TEXELS_BC6H_MODES_H_
