#ifndef TESSERA_TESTS_FUZZ_SESSION_POOL_MODEL_H_
#define TESSERA_TESTS_FUZZ_SESSION_POOL_MODEL_H_

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "server/residency/core.h"
#include "tests/fuzz/target.h"

namespace tessera::fuzz {

// What the GPU's memory would hold, and which of it frames can see. It throws when a frame could
// see a page that is unfinished or is another.
class PoolModel {
 public:
  void Delivered(const Fill& fill, std::vector<ContentHash> hashes) {
    deliveries_[fill.request] = {fill.page.In(0), std::move(hashes)};
  }

  void BeginCopy(SlotId slot) {
    Require(!seers_.contains(slot), "a slot is rewritten only when no frame can see it");
    memory_.erase(slot);
  }
  void EndCopy(SlotId slot, ContentHash hash) { memory_[slot] = hash; }

  void See(SlotId slot, PageKey page, uint32_t layer, RequestNumber request) {
    const auto delivery = deliveries_.find(request);
    Require(delivery != deliveries_.end() && delivery->second.page == page.In(0) &&
                layer < delivery->second.hashes.size(),
            "a mapping comes from a request for its own page");
    const auto content = memory_.find(slot);
    Require(content != memory_.end(), "a slot is mapped only once its copy has ended");
    Require(content->second == delivery->second.hashes[layer], "a slot holds its page's texels");
    ++seers_[slot];
  }
  void Unsee(SlotId slot) {
    if (--seers_[slot] == 0) seers_.erase(slot);
  }

  void CheckAtlases(const SlotPool& pool) {
    const auto exists = [&](SlotId slot) {
      const SlotPool::AtlasState state = pool.atlas(AtlasOf(slot)).state;
      return state == SlotPool::AtlasState::kLive || state == SlotPool::AtlasState::kDraining;
    };
    for (const auto& [slot, count] : seers_)
      Require(exists(slot), "an atlas is retired only when no frame can see it");
    std::erase_if(memory_, [&](const auto& content) { return !exists(content.first); });
  }

 private:
  struct Delivery {
    PageKey page;
    std::vector<ContentHash> hashes;
  };

  std::map<RequestNumber, Delivery> deliveries_;
  std::map<SlotId, ContentHash> memory_;
  std::map<SlotId, int> seers_;
};

}  // namespace tessera::fuzz

#endif  // TESSERA_TESTS_FUZZ_SESSION_POOL_MODEL_H_
