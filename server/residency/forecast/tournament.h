#ifndef TESSERA_SERVER_RESIDENCY_FORECAST_TOURNAMENT_H_
#define TESSERA_SERVER_RESIDENCY_FORECAST_TOURNAMENT_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace tessera::forecast {

// Costs by index, and which is the least, in O(log n) for either.
class Tournament {
 public:
  // Node i holds the lesser of nodes 2i and 2i + 1, and the costs are the second half.
  explicit Tournament(std::span<const double> costs = {})
      : count_(costs.size()), nodes_(2 * count_) {
    std::ranges::copy(costs, nodes_.begin() + count_);
    for (uint32_t node = count_; node-- > 1;)
      nodes_[node] = std::min(nodes_[2 * node], nodes_[2 * node + 1]);
  }

  std::span<const double> costs() const { return std::span(nodes_).subspan(count_); }
  double least() const { return nodes_[1]; }

  uint32_t Winner() const {
    uint32_t node = 1;
    while (node < count_) node = 2 * node + (nodes_[2 * node + 1] < nodes_[2 * node]);
    return node - count_;
  }

  void Set(uint32_t index, double cost) {
    for (uint32_t node = count_ + index; node > 0 && nodes_[node] != cost; node /= 2) {
      nodes_[node] = cost;
      cost = std::min(cost, nodes_[node ^ 1]);
    }
  }

 private:
  uint32_t count_;
  std::vector<double> nodes_;
};

}  // namespace tessera::forecast

#endif  // TESSERA_SERVER_RESIDENCY_FORECAST_TOURNAMENT_H_
