// The public API: checks each call on the caller's thread, and passes it to the library's.
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "client/engine.h"
#include "client/frames.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace tessera {
namespace {

// A file stays open from OpenTexture() until it is passed, so that it may be removed at once.
// Beyond this many, it is opened again then.
constexpr int64_t kMaxHeldFiles = 128;

ClientOptions WithDefaults(ClientOptions options) {
  if (options.label.empty()) options.label = program_invocation_short_name;
  if (options.producer_threads == 0)
    options.producer_threads = std::max(1U, std::thread::hardware_concurrency() / 2);
  if (!options.on_error)
    options.on_error = [](const Status& status) {
      std::fprintf(stderr, "tessera: %s\n", Printable(status.message()).c_str());
    };
  return options;
}

Status NoDevice() {
  return {ErrorCode::kFailedPrecondition, "a client without a VkDevice has no frames"};
}

}  // namespace

class Client::Impl {
 public:
  explicit Impl(ClientOptions given) : options(WithDefaults(std::move(given))) {}

  Status Start() {
    if (const VulkanOptions& vulkan = options.vulkan; vulkan.device != VK_NULL_HANDLE) {
      if (vulkan.physical_device == VK_NULL_HANDLE)
        return InvalidArgumentError("a VkDevice needs its VkPhysicalDevice");
      ASSIGN_OR_RETURN(const InstanceApi instance,
                       InstanceApi::Load(vulkan.loader, vulkan.instance));
      device = PhysicalDevice::Describe(instance, vulkan.physical_device);
      RETURN_IF_ERROR(device->CheckCapable());
      exchange.SetVendor(device->properties.vendorID);
      ASSIGN_OR_RETURN(api, DeviceApi::Load(instance, vulkan.physical_device, vulkan.device));
    }
    engine = std::make_unique<Engine>(options, device ? &*device : nullptr, api ? &*api : nullptr,
                                      exchange, registry);
    if (api) {
      const auto on_retired = [this](RetiredFrame frame) {
        engine->Post(
            [this, retired = std::move(frame)]() mutable { engine->OnFrame(std::move(retired)); });
      };
      // Any round of the library's thread tells the daemon what has been let go.
      const auto on_released = [this] { engine->Post([] {}); };
      ASSIGN_OR_RETURN(frames, Frames::Create(*api, options, exchange, on_retired, on_released));
    }
    return engine->Start();
  }

  Result<Texture> Add(TextureSource source) {
    ASSIGN_OR_RETURN(const Texture texture, registry.Add(source.tiles, source.producer != nullptr));
    engine->Post([this, texture, added = std::move(source)]() mutable {
      engine->textures().Add(texture, std::move(added));
    });
    return texture;
  }

  Result<Texture> OpenPath(const std::string& path) {
    ASSIGN_OR_RETURN(PageFileReader reader, PageFileReader::Open(path));
    std::error_code error;
    TextureSource source{.name = std::filesystem::absolute(path, error), .by_path = true};
    source.TakeFile({new PageFileReader(std::move(reader)),
                     [held = held_files](const PageFileReader* file) { delete file; }});
    if (held_files.use_count() > kMaxHeldFiles) source.file.reset();
    return Add(std::move(source));
  }

  Result<Texture> OpenFd(int fd, FileRange range) {
    ASSIGN_OR_RETURN(UniqueFd own, Duplicate(fd));
    ASSIGN_OR_RETURN(PageFileReader reader, PageFileReader::Open(std::move(own), range));
    std::error_code error;
    TextureSource source{
        .name = absl::StrCat(
            std::filesystem::read_symlink(absl::StrCat("/proc/self/fd/", fd), error).string(),
            " at ", range.offset),
        .offset = range.offset};
    source.TakeFile(std::make_shared<PageFileReader>(std::move(reader)));
    return Add(std::move(source));
  }

  Result<Texture> Create(const TextureDesc& desc, PageProducer producer,
                         const ProducerOptions& how) {
    if (!producer) return InvalidArgumentError("a created texture needs a producer");
    RETURN_IF_ERROR(CheckName(how.name));
    ASSIGN_OR_RETURN(TextureLayout layout, TextureLayout::Create(desc));
    return Add({.name = how.name,
                .producer = std::make_shared<PageProducer>(std::move(producer)),
                .take_over = how.take_over,
                .tiles = {{0, std::move(layout)}}});
  }

  Result<Texture> OpenNamed(const std::string& name) {
    if (name.empty()) return InvalidArgumentError("a texture's name cannot be empty");
    RETURN_IF_ERROR(CheckName(name));
    return Add({.name = name});
  }

  Status Close(Texture texture) {
    RETURN_IF_ERROR(registry.Close(texture));
    engine->Post([this, texture] { engine->textures().Close(texture); });
    return OkStatus();
  }

  Status Invalidate(const Region& region) {
    ASSIGN_OR_RETURN(const TextureRegistry::Layout layout, registry.LayoutOf(region.texture, true));
    ASSIGN_OR_RETURN(std::vector<PageRect> touched, PagesTouchedBy(region, *layout));
    engine->Post([this, texture = region.texture, rects = std::move(touched)] {
      engine->Invalidate(texture, rects);
    });
    return OkStatus();
  }

  Status Request(std::span<const Page> pages, uint32_t importance) {
    ASSIGN_OR_RETURN(std::vector<PageKey> resolved, registry.Resolve(pages));
    engine->Post(
        [this, keys = std::move(resolved), importance] { engine->Request(keys, importance); });
    return OkStatus();
  }

  // Runs `action` with the region's pages on the library's thread.
  template <typename Action>
  Status WithPages(const Region& region, Action action) {
    ASSIGN_OR_RETURN(const TextureRegistry::Layout layout, registry.LayoutOf(region.texture));
    ASSIGN_OR_RETURN(std::vector<PageKey> pages, PagesOf(region, *layout));
    engine->Post(
        [this, action, keys = std::move(pages)]() mutable { action(*engine, std::move(keys)); });
    return OkStatus();
  }

  // Has the library's thread `ask`, and waits for its answer.
  template <typename Ask>
  Result<bool> Await(Timeout timeout, const char* what, Ask ask) {
    const auto answer = std::make_shared<Engine::Answer::element_type>();
    std::future<Result<bool>> future = answer->get_future();
    engine->Post([answer, ask = std::move(ask)]() mutable { ask(answer); });
    // A longer wait would overflow the clock.
    if (future.wait_for(std::min<Timeout>(timeout, std::chrono::years(100))) ==
        std::future_status::ready)
      return future.get();
    engine->Post([this, answer] { engine->GiveUp(answer); });
    return DeadlineExceededError(
        absl::StrCat(what, " within ", timeout.count(), " ms",
                     engine->stats().connected ? "" : "; no daemon is connected"));
  }

  Status RequireExact(std::span<const Page> pages, Timeout timeout) {
    ASSIGN_OR_RETURN(std::vector<PageKey> resolved, registry.Resolve(pages));
    return Await(timeout, "the exact set was not resident",
                 [this, keys = std::move(resolved)](Engine::Answer answer) mutable {
                   engine->RequireExact(std::move(keys), std::move(answer));
                 })
        .status();
  }

  static Status CheckName(const std::string& name) {
    if (ToWireName(name) == name) return OkStatus();
    return InvalidArgumentError(
        absl::StrCat("a texture's name is printable UTF-8 of at most ", kMaxNameBytes, " bytes"));
  }

  const ClientOptions options;
  std::optional<PhysicalDevice> device;
  std::optional<DeviceApi> api;
  Exchange exchange;
  TextureRegistry registry{exchange};
  const std::shared_ptr<void> held_files = std::make_shared<int>();  // Each holds a reference.
  std::unique_ptr<Engine> engine;
  std::unique_ptr<Frames> frames;
};

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Client::~Client() = default;

Result<std::unique_ptr<Client>> Client::Connect(ClientOptions options) {
  auto impl = std::make_unique<Impl>(std::move(options));
  if (const Status status = impl->Start(); !status.ok()) return status;
  return std::unique_ptr<Client>(new Client(std::move(impl)));
}

Result<Texture> Client::OpenTexture(const std::string& path) { return impl_->OpenPath(path); }

Result<Texture> Client::OpenTexture(int fd, uint64_t offset, uint64_t length) {
  return impl_->OpenFd(fd, {offset, length});
}

Result<Texture> Client::CreateTexture(const TextureDesc& desc, PageProducer producer,
                                      const ProducerOptions& options) {
  return impl_->Create(desc, std::move(producer), options);
}

Result<Texture> Client::OpenNamed(const std::string& name) { return impl_->OpenNamed(name); }

Status Client::CloseTexture(Texture texture) { return impl_->Close(texture); }

Result<TextureInfo> Client::Describe(Texture texture) const {
  return impl_->registry.Describe(texture);
}

Status Client::Invalidate(const Region& region) { return impl_->Invalidate(region); }

Status Client::Request(std::span<const Page> pages, uint32_t importance) {
  return impl_->Request(pages, std::max(importance, 1U));
}

Status Client::Release(std::span<const Page> pages) { return impl_->Request(pages, 0); }

Status Client::Prefetch(const Region& region) {
  return impl_->WithPages(region, [](Engine& engine, std::vector<PageKey> pages) {
    engine.Prefetch(std::move(pages));
  });
}

Status Client::Pin(const Region& region) {
  return impl_->WithPages(region, [](Engine& engine, const std::vector<PageKey>& pages) {
    engine.SetPinned(pages, true);
  });
}

Status Client::Unpin(const Region& region) {
  return impl_->WithPages(region, [](Engine& engine, const std::vector<PageKey>& pages) {
    engine.SetPinned(pages, false);
  });
}

Status Client::Sync(Timeout timeout) {
  return impl_
      ->Await(timeout, "the daemon did not answer",
              [this](Engine::Answer answer) { impl_->engine->Sync(std::move(answer)); })
      .status();
}

VkDescriptorSetLayout Client::descriptor_set_layout() const {
  return impl_->frames ? impl_->frames->set_layout() : VK_NULL_HANDLE;
}

Result<Frame> Client::BeginFrame(VkCommandBuffer commands, Feedback feedback) {
  return impl_->frames ? impl_->frames->Begin(commands, feedback) : NoDevice();
}

Status Client::EndFrame(VkCommandBuffer commands, VkSemaphore timeline, uint64_t value) {
  return impl_->frames ? impl_->frames->End(commands, timeline, value) : NoDevice();
}

void Client::RetireFrame(uint64_t number) {
  if (impl_->frames) impl_->frames->Retire(number);
}

void Client::AbandonFrame() {
  if (impl_->frames) impl_->frames->Abandon();
}

Status Client::RequireExact(std::span<const Page> pages, Timeout timeout) {
  return impl_->RequireExact(pages, timeout);
}

Result<bool> Client::FinishExactFrame(Timeout timeout) {
  const uint64_t frame = impl_->frames ? impl_->frames->last_exact_frame() : 0;
  if (frame == 0)
    return Status(ErrorCode::kFailedPrecondition, "no frame was begun with Feedback::kExact");
  return impl_->Await(timeout, "the exact frame's pages were not resident",
                      [this, frame](Engine::Answer answer) {
                        impl_->engine->FinishExactFrame(frame, std::move(answer));
                      });
}

ClientStats Client::stats() const {
  ClientStats stats = impl_->engine->stats();
  if (impl_->frames) stats.device_bytes = impl_->frames->device_bytes();
  return stats;
}

}  // namespace tessera
