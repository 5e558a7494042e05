// Faults between the daemon and its core. A member function's object is its first argument. When a
// signature changes, the link fails until the names here and in CMakeLists.txt follow it.
#include "server/residency/core.h"
#include "tests/support/faulty_daemon/faults.h"

// clang-format off
#define TESSERA_STAGE "_ZN7tessera4Core5StageERKNS_4FillESt4spanIKNS_11ContentHashELm18446744073709551615EES4_INS_6SlotIdELm18446744073709551615EE"
#define TESSERA_UPLOADED "_ZN7tessera4Core8UploadedESt4spanIKNS_4FillELm18446744073709551615EE"
#define TESSERA_TAKE_BATCH "_ZN7tessera4Core9TakeBatchENS_8ClientIdERNS_10DeltaBatchE"
// clang-format on

namespace tessera::test {

using Stage = Outcome(Core&, const Fill&, std::span<const ContentHash>, std::span<SlotId>);
Stage RealStage asm("__real_" TESSERA_STAGE);
Stage FaultyStage asm("__wrap_" TESSERA_STAGE);

using Uploaded = void(Core&, std::span<const Fill>);
Uploaded RealUploaded asm("__real_" TESSERA_UPLOADED);
Uploaded FaultyUploaded asm("__wrap_" TESSERA_UPLOADED);

using TakeBatch = void(Core&, ClientId, DeltaBatch&);
TakeBatch RealTakeBatch asm("__real_" TESSERA_TAKE_BATCH);
TakeBatch FaultyTakeBatch asm("__wrap_" TESSERA_TAKE_BATCH);

Outcome FaultyStage(Core& core, const Fill& fill, std::span<const ContentHash> hashes,
                    std::span<SlotId> copy_to) {
  const Outcome outcome = RealStage(core, fill, hashes, copy_to);
  if (outcome == Outcome::kUploadQueued && faults.publish_before_upload) core.Uploaded(fill, true);
  if (core.counters().uploads > faults.lose_device_after_uploads) faults.device_lost = true;
  return outcome;
}

void FaultyUploaded(Core& core, std::span<const Fill> fills) {
  if (!faults.publish_before_upload) RealUploaded(core, fills);
}

void FaultyTakeBatch(Core& core, ClientId client, DeltaBatch& batch) {
  RealTakeBatch(core, client, batch);
  if (!faults.reuse_without_unmap) return;
  batch.unmapped.clear();
  core.Acknowledge(client, batch.number).IgnoreError();
}

}  // namespace tessera::test
