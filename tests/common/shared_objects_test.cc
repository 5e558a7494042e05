#include "common/vulkan/shared_objects.h"

#include <fcntl.h>
#include <unistd.h>

#include "tests/support/files.h"
#include "tests/support/status.h"
#include "tools/gpu/context.h"

namespace tessera {
namespace {

TEST(SharedObject, ImportersDoNotShareAFileOffset) {
  const test::TempDir no_daemon;
  const std::unique_ptr<GpuContext> gpu = GpuContext::Create({no_daemon.path()}).value();
  const SharedObject<VkBuffer> leases = MakeLeaseBuffer(gpu->api()).value();
  ExportedMemory first = leases.Export(gpu->api()).value();
  const ExportedMemory second = leases.Export(gpu->api()).value();
  if (fcntl(first.fd.get(), F_GET_SEALS) < 0) GTEST_SKIP() << "this driver exports no memfd";

  ASSERT_EQ(lseek(second.fd.get(), 1, SEEK_SET), 1);
  EXPECT_OK(MakeLeaseBuffer(gpu->api(), std::move(first)).status());
  EXPECT_EQ(lseek(second.fd.get(), 0, SEEK_CUR), 1);
}

}  // namespace
}  // namespace tessera
