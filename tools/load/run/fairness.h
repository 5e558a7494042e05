#ifndef TESSERA_TOOLS_LOAD_RUN_FAIRNESS_H_
#define TESSERA_TOOLS_LOAD_RUN_FAIRNESS_H_

#include <algorithm>
#include <vector>

namespace tessera::load {

struct Share {
  double wanted = 0;
  double held = 0;
};

// Jain's index of what each client held, relative to its max-min fair part of what all held: 1 if
// that was divided fairly, and 1/n if one of n got it all.
inline double Fairness(std::vector<Share> shares) {
  std::erase_if(shares, [](const Share& share) { return share.wanted == 0; });
  std::ranges::sort(shares, {}, &Share::wanted);
  double left = 0;
  for (const Share& share : shares) left += share.held;
  if (left == 0) return 1;
  double sum = 0;
  double sum_of_squares = 0;
  for (size_t i = 0; i < shares.size(); ++i) {
    const double due = std::min(shares[i].wanted, left / (shares.size() - i));
    left -= due;
    const double ratio = shares[i].held / due;
    sum += ratio;
    sum_of_squares += ratio * ratio;
  }
  return sum * sum / (shares.size() * sum_of_squares);
}

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_FAIRNESS_H_
