// Finds the partitions that split a block into the straightest and shortest lines.
//
// Texels are first projected on the plane of the block's two main axes. In a plane the eigenvalues
// of a subset's scatter have a closed form in four sums, and those come from one table a row.
#if defined(TESSERA_COMMON_TEXELS_PARTITION_SEARCH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TESSERA_COMMON_TEXELS_PARTITION_SEARCH_INL_H_
#undef TESSERA_COMMON_TEXELS_PARTITION_SEARCH_INL_H_
#else
#define TESSERA_COMMON_TEXELS_PARTITION_SEARCH_INL_H_
#endif

#include <array>
#include <span>

#include "common/texels/bptc.h"
#include "common/texels/line_fit-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tessera::codec::HWY_NAMESPACE {

// The share of the scatter along a line that indices of 2 or 3 bits are expected to miss.
constexpr float MissAlong(int index_bits) { return index_bits == 2 ? 0.05F : 0.008F; }

// One of the subsets of each lane's partition.
HWY_INLINE Subset SubsetOf(int subsets, Words partition, int subset) {
  const Words texels = Gather(kShapes[subsets - 2][subset].texels, partition);
  Subset members;
  for (int i = 0; i < 16; ++i) members.has[i] = HasBit(texels, Word(1U << i));
  return members;
}

class PartitionSearch {
 public:
  template <size_t kChannels>
  explicit PartitionSearch(const Cloud<kChannels>& cloud) {
    const Color<kChannels> pull = Times(cloud.scatter, cloud.axis);
    Matrix<kChannels> rest;
    for (size_t c = 0; c < kChannels; ++c) {
      for (size_t d = 0; d < kChannels; ++d)
        rest[c][d] = cloud.scatter[c][d] - pull[c] * cloud.axis[d];
    }
    const Color<kChannels> across = PrincipalAxis(rest);
    in_plane_ = Splat(0);
    for (int i = 0; i < 16; ++i) {
      const Floats u = Dot(TexelOf(cloud.offsets, i), cloud.axis);
      const Floats v = Dot(TexelOf(cloud.offsets, i), across);
      in_plane_ += u * u + v * v;
      rows_[i / 4][1 << (i % 4)] = {u, v, u * u - v * v, (u + u) * v};
    }
    for (auto& row : rows_) {
      row[0] = {Splat(0), Splat(0), Splat(0), Splat(0)};
      for (unsigned set = 3; set < 16; ++set) {
        const unsigned others = set & (set - 1);
        if (others != 0) row[set] = row[others] + row[set - others];
      }
    }
    whole_ = SumsOf(0xFFFF);
  }

  // Fills `best` with the partitions that promise the least error, in order.
  template <int kSubsets>
  void Rank(int partitions, int index_bits, std::span<Floats> best) const {
    const float along = MissAlong(index_bits);
    for (Floats& entry : best) entry = Splat(kUnusable);
    for (int partition = 0; partition < partitions; ++partition) {
      Floats between = Splat(0);
      Floats stretch = Splat(0);
      Sums rest = whole_;
      for (int subset = kSubsets - 1; subset >= 0; --subset) {
        const Shapes& shapes = kShapes[kSubsets - 2][subset];
        const Sums sums = subset == 0 ? rest : SumsOf(shapes.texels[partition]);
        rest = rest - sums;
        const Floats per_texel = Splat(shapes.per_texel[partition]);
        const Floats mean_u = sums.u * per_texel;
        const Floats uu = mean_u * sums.u;
        const Floats vv = sums.v * per_texel * sums.v;
        const Floats p = sums.p - uu + vv;
        const Floats q = sums.q - (mean_u + mean_u) * sums.v;
        between += uu + vv;
        stretch += Sqrt(p * p + q * q);  // The difference of the two eigenvalues.
      }
      const Floats error =
          Splat((1 + along) / 2) * (in_plane_ - between) - Splat((1 - along) / 2) * stretch;
      // The partition rides in the lowest bits, so that sorting is a minimum and a maximum.
      const Words bits = BitCast(WordTag(), Max(error, Splat(1e-3F)));
      Floats entry = BitCast(FloatTag(), AndNot(Word(63), bits) | Word(partition));
      for (Floats& place : best) {
        const Floats worse = Max(place, entry);
        place = Min(place, entry);
        entry = worse;
      }
    }
  }

  static Words PartitionOf(Floats entry) { return BitCast(WordTag(), entry) & Word(63); }

 private:
  // Over some texels: u, v, u^2 - v^2 and 2uv.
  struct Sums {
    HWY_INLINE Sums operator+(const Sums& o) const { return {u + o.u, v + o.v, p + o.p, q + o.q}; }
    HWY_INLINE Sums operator-(const Sums& o) const { return {u - o.u, v - o.v, p - o.p, q - o.q}; }

    Floats u, v, p, q;
  };

  HWY_INLINE Sums SumsOf(uint32_t texels) const {
    return (rows_[0][texels & 15] + rows_[1][(texels >> 4) & 15]) +
           (rows_[2][(texels >> 8) & 15] + rows_[3][texels >> 12]);
  }

  std::array<std::array<Sums, 16>, 4> rows_;  // For every set of a row's texels.
  Sums whole_;
  Floats in_plane_;
};

}  // namespace tessera::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // TESSERA_COMMON_TEXELS_PARTITION_SEARCH_INL_H_
