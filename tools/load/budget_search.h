// Answers "what budget does my scene need?".
#ifndef TESSERA_TOOLS_LOAD_BUDGET_SEARCH_H_
#define TESSERA_TOOLS_LOAD_BUDGET_SEARCH_H_

#include <vector>

#include "tools/load/simulator.h"

namespace tessera {

// Runs at rising budgets. The first is the least, to within 1%, at which no frame is degraded, and
// with the last no page is uploaded twice. `options.budget` is ignored.
Result<std::vector<SimulationResult>> SearchBudgets(const Trace& trace, SimulationOptions options);

}  // namespace tessera

#endif  // TESSERA_TOOLS_LOAD_BUDGET_SEARCH_H_
