// The cold fill through the C API, beside the same through C++.
#include <future>

#include "absl/cleanup/cleanup.h"
#include "common/base/hash.h"
#include "common/base/status.h"
#include "tessera/tessera_c.h"
#include "tools/load/bench/cases.h"

namespace tessera::bench {
namespace {

Status Checked(TesseraStatus status) {
  return status == TESSERA_OK ? OkStatus() : InternalError(tessera_last_error());
}

// The hash that each page arrives with, by its number.
struct Arrivals {
  static void OnBatch(void* user, const TesseraBatch* batch) {
    Arrivals& self = *static_cast<Arrivals*>(user);
    for (const TesseraDelta& delta : std::span(batch->deltas, batch->delta_count)) {
      if (delta.layer_count == 0) continue;
      self.hashes[self.layout.PageNumber({0, 0, delta.page.x, delta.page.y})] = {
          delta.layers->hash_low, delta.layers->hash_high};
      if (++self.count == self.hashes.size()) self.complete.set_value(Clock::now());
    }
  }

  const TextureLayout& layout;
  std::vector<ContentHash> hashes = std::vector<ContentHash>(layout.page_count());
  size_t count = 0;
  std::promise<Clock::time_point> complete;
};

}  // namespace

Result<double> Cases::FillThroughC(bool verify) {
  RETURN_IF_ERROR(streamer_->EmptyPool(BudgetForAllPages()));
  Arrivals arrivals{texture_->layout()};
  const VulkanOptions vulkan = gpu_->vulkan_options();
  const DaemonAddress address = daemon_->address();
  const TesseraClientOptions options{
      .vulkan = {vulkan.loader, vulkan.instance, vulkan.physical_device, vulkan.device,
                 vulkan.queue_family},
      .daemon = {address.dir.c_str()},
      .user = &arrivals,
      .on_batch = &Arrivals::OnBatch};
  TesseraClient* client = nullptr;
  RETURN_IF_ERROR(Checked(tessera_connect(&options, &client)));
  const absl::Cleanup disconnect = [client] { tessera_disconnect(client); };
  TesseraTexture texture{};
  RETURN_IF_ERROR(Checked(tessera_open_texture(client, FilePath().c_str(), &texture)));
  RETURN_IF_ERROR(Checked(tessera_sync(client, 60'000)));
  std::vector<TesseraPage> pages;
  for (const Page& page : PagesOf({})) pages.push_back({texture, 0, page.x, page.y});

  std::future<Clock::time_point> end = arrivals.complete.get_future();
  const Clock::time_point start = Clock::now();
  RETURN_IF_ERROR(Checked(tessera_request(client, pages.data(), pages.size(), 0)));
  if (end.wait_for(std::chrono::minutes(2)) != std::future_status::ready)
    return DeadlineExceededError("some pages never arrived");
  std::vector<std::byte> texels(page_bytes());
  for (uint32_t page = 0; verify && page < pages.size(); ++page) {
    texture_->FillPage(texture_->layout().PageAt(page), 0, texels);
    if (arrivals.hashes[page] != HashBytes(texels))
      return DataLossError("a page arrived with another's hash");
  }
  return static_cast<double>(pages.size()) / Seconds(end.get() - start);
}

Status Cases::CApi() {
  RETURN_IF_ERROR(FillThroughC(true).status());
  for (uint32_t round = 0; round < options_.rounds; ++round) {
    ASSIGN_OR_RETURN(const double through_c, FillThroughC(false));
    ASSIGN_OR_RETURN(const double through_cpp,
                     Fill(streamer_->client().OpenTexture(FilePath()), false));
    Add("c_api_pages_per_second", through_c);
    Add("c_api_vs_cpp", through_c / through_cpp);
  }
  return OkStatus();
}

}  // namespace tessera::bench
