#ifndef TESSERA_SERVER_FILL_STAGING_BUDGET_H_
#define TESSERA_SERVER_FILL_STAGING_BUDGET_H_

#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/byte_size.h"
#include "server/fill/staging.h"

namespace tessera {

// Staging areas, within their budget.
class StagingBudget {
 public:
  StagingBudget(const Gpu& gpu, uint64_t budget) : gpu_(gpu), budget_(budget) {}

  Result<std::shared_ptr<StagingArea>> Create(uint32_t bytes) {
    if (const uint64_t needed = InUse() + StagingArea::Cost(gpu_, bytes); needed > budget_) {
      return ResourceExhaustedError(absl::StrCat("that needs a staging budget of ",
                                                 FormatByteSize(needed), ", and it is ",
                                                 FormatByteSize(budget_)));
    }
    ASSIGN_OR_RETURN(std::shared_ptr<StagingArea> area, StagingArea::Create(gpu_, bytes));
    areas_.emplace_back(area, StagingArea::Cost(gpu_, bytes));
    return area;
  }

  uint64_t InUse() {
    std::erase_if(areas_, [](const auto& area) { return area.first.expired(); });
    uint64_t bytes = 0;
    for (const auto& [area, cost] : areas_) bytes += cost;
    return bytes;
  }

 private:
  const Gpu& gpu_;
  uint64_t budget_;
  std::vector<std::pair<std::weak_ptr<StagingArea>, uint64_t>> areas_;
};

}  // namespace tessera

#endif  // TESSERA_SERVER_FILL_STAGING_BUDGET_H_
