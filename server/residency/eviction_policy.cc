#include "server/residency/eviction_policy.h"

#include "server/residency/forecast/forecast_policy.h"
#include "server/residency/lru_policy.h"

namespace tessera {

std::vector<std::string> EvictionPolicyNames() { return {"forecast", "lru"}; }

std::unique_ptr<EvictionPolicy> MakeEvictionPolicy(const std::string& name) {
  if (name == "forecast") return std::make_unique<ForecastPolicy>();
  if (name == "lru") return std::make_unique<LruPolicy>();
  return nullptr;
}

}  // namespace tessera
