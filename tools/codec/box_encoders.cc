// Encoders that take their endpoints from the corners of a block's bounding box.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "tools/codec/encoders.h"

namespace tessera::codec {
namespace {

using Texel = std::array<int, 4>;
using Block = std::array<Texel, 16>;
using Ends = std::array<Texel, 2>;

struct Writer {
  void Put(int value, int count) {
    bits |= static_cast<__uint128_t>(value & ((1 << count) - 1)) << used;
    used += count;
  }
  __uint128_t bits = 0;
  int used = 0;
};

template <typename T, typename F>
void ForEachBlock(const Job& job, F encode) {
  for (size_t y = 0; y < job.rows; ++y) {
    for (size_t x = 0; x < job.columns; ++x) {
      Block block;
      for (size_t i = 0; i < 16; ++i) {
        T texel[4];
        std::memcpy(
            texel, job.texels + (4 * y + i / 4) * job.texel_pitch + (4 * x + i % 4) * sizeof(texel),
            sizeof(texel));
        std::copy_n(texel, 4, block[i].begin());
      }
      Writer out;
      encode(block, out);
      std::memcpy(job.blocks + y * job.block_pitch + x * out.used / 8, &out.bits, out.used / 8);
    }
  }
}

Ends Corners(const Block& block, int channels) {
  Ends ends = {block[0], block[0]};
  int widest = 0;
  for (int c = 0; c < 4; ++c) {
    for (const Texel& t : block) {
      ends[0][c] = std::min(ends[0][c], t[c]);
      ends[1][c] = std::max(ends[1][c], t[c]);
    }
    if (c < channels && ends[1][c] - ends[0][c] > ends[1][widest] - ends[0][widest]) widest = c;
  }
  for (int c = 0; c < channels; ++c) {
    double sum = 0;
    for (const Texel& t : block) {
      sum += (2.0 * t[c] - ends[0][c] - ends[1][c]) *
             (2.0 * t[widest] - ends[0][widest] - ends[1][widest]);
    }
    if (sum < 0) std::swap(ends[0][c], ends[1][c]);
  }
  return ends;
}

int Step(const Texel& t, const Ends& ends, int first, int end, int steps) {
  double along = 0, length = 1e-9;
  for (int c = first; c < end; ++c) {
    const double d = ends[1][c] - ends[0][c];
    along += d * (t[c] - ends[0][c]);
    length += d * d;
  }
  return static_cast<int>(std::lround(std::clamp(along / length, 0.0, 1.0) * steps));
}

int IndexOfStep(int step, int steps) { return step == 0 ? 0 : step == steps ? 1 : step + 1; }

void PutColors(const Block& block, bool has_alpha, Writer& out) {
  const bool holes = has_alpha && std::ranges::any_of(block, [](auto& t) { return t[3] < 128; });
  Ends ends = Corners(block, 3);
  const auto pack = [](const Texel& t) {
    return (t[0] * 31 + 127) / 255 << 11 | (t[1] * 63 + 127) / 255 << 5 | (t[2] * 31 + 127) / 255;
  };
  if ((pack(ends[0]) > pack(ends[1])) == holes) std::swap(ends[0], ends[1]);
  for (const Texel& end : ends) out.Put(pack(end), 16);
  const int steps = pack(ends[0]) > pack(ends[1]) ? 3 : 2;
  for (const Texel& t : block) {
    out.Put(holes && t[3] < 128 ? 3 : IndexOfStep(Step(t, ends, 0, 3, steps), steps), 2);
  }
}

void PutChannel(const Block& block, int c, Writer& out) {
  Ends ends = Corners(block, 0);
  std::swap(ends[0], ends[1]);
  for (const Texel& end : ends) out.Put(end[c], 8);
  for (const Texel& t : block) out.Put(IndexOfStep(Step(t, ends, c, c + 1, 7), 7), 3);
}

void EncodeChannels(const Job& job, int channels, bool is_signed) {
  const auto encode = [&](const Block& block, Writer& out) {
    for (int c = 0; c < channels; ++c) PutChannel(block, c, out);
  };
  is_signed ? ForEachBlock<int8_t>(job, encode) : ForEachBlock<uint8_t>(job, encode);
}

}  // namespace

void EncodeBc1(const Job& job, bool has_alpha) {
  ForEachBlock<uint8_t>(job,
                        [&](const Block& block, Writer& out) { PutColors(block, has_alpha, out); });
}

void EncodeBc2(const Job& job) {
  ForEachBlock<uint8_t>(job, [](const Block& block, Writer& out) {
    for (const Texel& t : block) out.Put((t[3] + 8) / 17, 4);
    PutColors(block, false, out);
  });
}

void EncodeBc3(const Job& job) {
  ForEachBlock<uint8_t>(job, [](const Block& block, Writer& out) {
    PutChannel(block, 3, out);
    PutColors(block, false, out);
  });
}

void EncodeBc4(const Job& job, bool is_signed) { EncodeChannels(job, 1, is_signed); }
void EncodeBc5(const Job& job, bool is_signed) { EncodeChannels(job, 2, is_signed); }

void EncodeBc6h(const Job& job, bool is_signed) {
  ForEachBlock<uint16_t>(job, [&](Block& block, Writer& out) {
    for (Texel& t : block) {
      for (int& v : t) {
        const int magnitude = (v & 0x7FFF) > 0x7C00 ? 0 : std::min(v & 0x7FFF, 0x7BFF);
        v = v < 0x8000 ? magnitude : is_signed ? -magnitude : 0;
      }
    }
    Ends ends = Corners(block, 3);
    if (Step(block[0], ends, 0, 3, 15) > 7) std::swap(ends[0], ends[1]);
    out.Put(3, 5);
    for (int i = 0; i < 6; ++i) out.Put(ends[i / 3][i % 3] / (is_signed ? 62 : 31), 10);
    out.Put(std::min(Step(block[0], ends, 0, 3, 15), 7), 3);
    for (int i = 1; i < 16; ++i) out.Put(Step(block[i], ends, 0, 3, 15), 4);
  });
}

void EncodeBc7(const Job& job) {
  ForEachBlock<uint8_t>(job, [](const Block& block, Writer& out) {
    Ends ends = Corners(block, 4);
    if (Step(block[0], ends, 0, 4, 15) > 7) std::swap(ends[0], ends[1]);
    out.Put(64, 7);
    for (int i = 0; i < 8; ++i) out.Put(ends[i % 2][i / 2] / 2, 7);
    for (const Texel& end : ends) out.Put(end[3], 1);
    out.Put(std::min(Step(block[0], ends, 0, 4, 15), 7), 3);
    for (int i = 1; i < 16; ++i) out.Put(Step(block[i], ends, 0, 4, 15), 4);
  });
}

}  // namespace tessera::codec
