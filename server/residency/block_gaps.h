#ifndef TESSERA_SERVER_RESIDENCY_BLOCK_GAPS_H_
#define TESSERA_SERVER_RESIDENCY_BLOCK_GAPS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace tessera {

// An allocation of GPU memory for whole textures. Its number is never used again.
enum class BlockId : uint64_t {};

struct BlockPlace {
  BlockId block{};
  uint64_t offset = 0;

  auto operator<=>(const BlockPlace&) const = default;
};

// The free parts of all blocks.
class BlockGaps {
 public:
  void Add(BlockPlace place, uint64_t bytes);
  // In the smallest gap that will do, or nearly.
  std::optional<BlockPlace> Find(uint64_t bytes, uint64_t alignment) const;
  // They must lie in one gap.
  void Take(BlockPlace place, uint64_t bytes);
  void Forget(BlockId block);

 private:
  using ByPlace = std::map<BlockPlace, uint64_t>;

  void Insert(BlockPlace place, uint64_t bytes);
  ByPlace::iterator Erase(ByPlace::iterator gap);

  ByPlace by_place_;
  std::set<std::pair<uint64_t, BlockPlace>> by_size_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_RESIDENCY_BLOCK_GAPS_H_
