#include "server/gpu/atlas_store.h"

#include "absl/strings/str_cat.h"
#include "common/base/byte_size.h"
#include "common/base/status.h"
#include "server/log.h"

namespace tessera {
namespace {

// A smaller atlas is needed too soon for a thread to help.
constexpr uint64_t kBackgroundBytes = 2 << 20;

}  // namespace

std::optional<uint64_t> AtlasStore::Measure(const AtlasPlan& plan) const {
  const Result<uint64_t> bytes = MeasureAtlas(api_, plan);
  return bytes.ok() ? std::optional(*bytes) : std::nullopt;
}

bool AtlasStore::CarryOut(const AtlasOrders& orders, Core& core) {
  bool told = false;
  for (const AtlasOrders::Creation& order : orders.create) {
    Create(order);
    if (order.awaited && (*this)[order.atlas].memory.fd.valid()) core.AtlasCreated(order.atlas);
    told = told || order.awaited;
  }
  retired_.insert(retired_.end(), orders.retire.begin(), orders.retire.end());
  return ReportFailures(core) || told;
}

bool AtlasStore::ReportFailures(Core& core) {
  for (const AtlasId atlas : failed_) core.AtlasFailed(atlas);
  return !std::exchange(failed_, {}).empty();
}

void AtlasStore::Create(const AtlasOrders::Creation& order) {
  const AtlasId atlas = order.atlas;
  Atlas& created = atlases_[Raw(atlas)];
  created.plan = order.plan;
  const bool background = !order.awaited && *UnpaddedBytes(order.plan) >= kBackgroundBytes;
  ++allocations_;
  pending_[Raw(atlas)] = std::async(background ? std::launch::async : std::launch::deferred,
                                    [this, &created, before = latest_]() mutable {
                                      if (before.valid()) std::exchange(before, {}).wait();
                                      Status status = Allocate(created);
                                      --allocations_;
                                      return status;
                                    });
  if (background) {
    latest_ = pending_[Raw(atlas)];
  } else if (!Finish(atlas)) {
    failed_.push_back(atlas);
  }
}

Status AtlasStore::Allocate(Atlas& atlas) {
  ASSIGN_OR_RETURN(SharedObject<VkImage> image, MakeAtlas(api_, atlas.plan));
  ASSIGN_OR_RETURN(atlas.memory, image.Export(api_));
  allocated_ += image.bytes;
  atlas.image = std::move(image);
  return OkStatus();
}

bool AtlasStore::Finish(AtlasId atlas) {
  const Status status = std::exchange(pending_[Raw(atlas)], {}).get();
  if (!status.ok() && !std::exchange(failing_, true)) {
    LogWarning(absl::StrCat("the pool stays at about ", FormatByteSize(allocated_),
                            ", below its budget, for now: ", status.message()));
  }
  return status.ok();
}

void AtlasStore::Destroy(AtlasId atlas) {
  const Atlas destroyed = std::exchange((*this)[atlas], {});
  std::erase(failed_, atlas);
  allocated_ -= destroyed.image.bytes;
  if (destroyed.memory.fd.valid()) failing_ = false;
}

}  // namespace tessera
