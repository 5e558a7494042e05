#include "tests/contention/tenant.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "common/format/page_file_writer.h"
#include "tests/support/must.h"

namespace tessera::test {
namespace {

void Check(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

}  // namespace

TextureDesc Grid(uint32_t columns, uint32_t rows, Format format, uint32_t page_size) {
  return {.width = columns * page_size,
          .height = rows * page_size,
          .mips = 1,
          .page_size = page_size,
          .layers = {{format}}};
}

std::vector<Page> FirstPages(Texture texture, uint32_t count, uint32_t columns) {
  std::vector<Page> pages(count);
  for (uint32_t i = 0; i < count; ++i) pages[i] = {texture, 0, i % columns, i / columns};
  return pages;
}

void WriteNoise(const std::string& path, const TextureDesc& desc, uint64_t seed) {
  const TextureLayout layout = Must(TextureLayout::Create(desc));
  PageFileWriter writer =
      Must(PageFileWriter::Create(path, Must(PageFileHeader::Create({{0, layout}}))));
  std::mt19937_64 random(seed);
  for (uint32_t number = 0; number < layout.page_count(); ++number) {
    const PageKey page = layout.PageAt(number);
    for (uint32_t layer = 0; layer < layout.layer_count(); ++layer) {
      std::vector<uint64_t> words(layout.ShapeOf(page.mip(), layer).bytes() / sizeof(uint64_t));
      std::ranges::generate(words, std::ref(random));
      Check(writer.Add(0, page, layer,
                       PackPage(std::as_bytes(std::span(words)), Compression::kNone)));
    }
  }
  Check(writer.Finish());
}

Tenant::Tenant(const DaemonAddress& daemon, const std::string& label) {
  ClientOptions options{.label = label, .daemon = daemon, .without_daemon = WithoutDaemon::kFail};
  options.on_batch = [this](const Batch& batch) {
    const std::lock_guard lock(mutex_);
    for (const Delta& delta : batch.deltas) {
      if (delta.layers.empty()) {
        mapped_.erase(KeyOf(delta.page));
      } else {
        mapped_[KeyOf(delta.page)] = delta.layers[0].hash;
      }
    }
  };
  options.on_error = [this](const Status& status) {
    const std::lock_guard lock(mutex_);
    errors_ += status.message() + "\n";
  };
  client_ = Must(Client::Connect(std::move(options)));
}

Texture Tenant::Create(const TextureDesc& desc) {
  return Must(client_->CreateTexture(desc, [](const PageToFill& fill) {
    for (const std::span<std::byte> layer : fill.layers) std::memset(layer.data(), 0, layer.size());
    return true;
  }));
}

size_t Tenant::CountMapped(std::span<const Page> pages) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(pages,
                               [this](const Page& page) { return mapped_.contains(KeyOf(page)); });
}

ContentHash Tenant::HashOf(const Page& page) const {
  const std::lock_guard lock(mutex_);
  const auto found = mapped_.find(KeyOf(page));
  return found == mapped_.end() ? ContentHash() : found->second;
}

std::string Tenant::errors() const {
  const std::lock_guard lock(mutex_);
  return errors_;
}

Flood::Flood(const DaemonAddress& daemon, uint32_t count, Format format, uint32_t page_size)
    : tenant_(daemon, "flood") {
  constexpr uint32_t kViews = 8;
  const Texture texture = tenant_.Create(Grid(count, kViews, format, page_size));
  thread_ = std::jthread(
      [this, count, all = FirstPages(texture, count * kViews, count)](const std::stop_token& stop) {
        for (size_t turn = 0; !stop.stop_requested(); ++turn) {
          const auto view = std::span(all).subspan(turn % kViews * count, count);
          Check(tenant_->Request(view, 7));
          std::this_thread::sleep_for(std::chrono::milliseconds(30));
          Check(tenant_->Release(view));
        }
      });
}

}  // namespace tessera::test
