#include "server/residency/eviction_policy.h"

#include "server/residency/lru_policy.h"

namespace tessera {

std::vector<std::string> EvictionPolicyNames() { return {"lru"}; }

std::unique_ptr<EvictionPolicy> MakeEvictionPolicy(const std::string& name) {
  if (name == "lru") return std::make_unique<LruPolicy>();
  return nullptr;
}

}  // namespace tessera
