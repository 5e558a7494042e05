// A small engine that keeps its own ways: volk as its loader, its own allocator and bindless set,
// a recording thread for each texture, its own barriers, and fences for two frames in flight.
//
//   small-engine OUT.ppm barriers|no-barriers FILE.tsr...
//
// Each file fills a band of the picture. "no-barriers" shows what validation finds without them.
#define VOLK_IMPLEMENTATION
#include "examples/canvas.h"
// After volk, which must see Vulkan's header first.
#include <tessera/tessera.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace {

void Check(bool ok, const std::string& otherwise) {
  if (ok) return;
  std::fprintf(stderr, "small-engine: %s\n", otherwise.c_str());
  std::_Exit(1);
}

template <typename T>
T Must(tessera::Result<T> result) {
  Check(result.ok(), result.status().message());
  return *std::move(result);
}

// Cuts everything from one host-visible block, so that offsets matter.
class Arena : public tessera::MemoryAllocator {
 public:
  explicit Arena(const Canvas& canvas)
      : device_(canvas.device), type_(canvas_memory_type(&canvas, ~0U, kFlags)) {
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, kBytes, type_};
    VK_CHECK(vkAllocateMemory(device_, &info, nullptr, &memory_));
    VK_CHECK(vkMapMemory(device_, memory_, 0, kBytes, 0, &mapped_));
  }
  ~Arena() override {
    Check(used_ > 0 && live_ == 0, "the library bypassed the allocator, or leaked from it");
    vkFreeMemory(device_, memory_, nullptr);
  }

  Allocation Allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags required,
                      VkMemoryPropertyFlags /*preferred*/) override {
    const VkDeviceSize offset = (used_ / needs.alignment + 1) * needs.alignment;
    if (offset + needs.size > kBytes || (required & ~kFlags) != 0 ||
        (needs.memoryTypeBits >> type_ & 1) == 0)
      return {};
    used_ = offset + needs.size;
    ++live_;
    return {memory_, offset, static_cast<char*>(mapped_) + offset};
  }
  void Free(const Allocation& /*allocation*/) override { --live_; }

 private:
  static constexpr VkDeviceSize kBytes = 32 << 20;
  static constexpr VkMemoryPropertyFlags kFlags =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

  VkDevice device_;
  uint32_t type_;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  void* mapped_ = nullptr;
  VkDeviceSize used_ = 0;
  int live_ = 0;
};

// Gives out its indices from the top, so that they differ from the library's own.
class BindlessSet : public tessera::AtlasRegistry {
 public:
  explicit BindlessSet(VkDevice device) : device_(device) {
    const VkDescriptorBindingFlags flags = VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT |
                                           VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT |
                                           VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT;
    const VkDescriptorSetLayoutBindingFlagsCreateInfo binding_flags{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, nullptr, 1, &flags};
    const VkDescriptorSetLayoutBinding binding{0, kType, kSize, VK_SHADER_STAGE_FRAGMENT_BIT};
    const VkDescriptorSetLayoutCreateInfo layout_info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, &binding_flags,
        VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT, 1, &binding};
    VK_CHECK(vkCreateDescriptorSetLayout(device, &layout_info, nullptr, &layout));
    const VkDescriptorPoolSize size{kType, kSize};
    const VkDescriptorPoolCreateInfo pool{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                          nullptr,
                                          VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT,
                                          1,
                                          1,
                                          &size};
    VK_CHECK(vkCreateDescriptorPool(device, &pool, nullptr, &pool_));
    const VkDescriptorSetAllocateInfo set_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               nullptr, pool_, 1, &layout};
    VK_CHECK(vkAllocateDescriptorSets(device, &set_info, &set));
    for (uint32_t index = 0; index < kSize; ++index) free_.push_back(index);
  }
  ~BindlessSet() override {
    Check(free_.size() == kSize, "the library left an atlas registered");
    vkDestroyDescriptorPool(device_, pool_, nullptr);
    vkDestroyDescriptorSetLayout(device_, layout, nullptr);
  }

  uint32_t Register(VkImageView view) override {
    const std::lock_guard lock(mutex_);
    Check(!free_.empty(), "the bindless set is full");
    const uint32_t index = free_.back();
    free_.pop_back();
    const VkDescriptorImageInfo image{VK_NULL_HANDLE, view, VK_IMAGE_LAYOUT_GENERAL};
    const VkWriteDescriptorSet write{
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 0, index, 1, kType, &image};
    vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
    return index;
  }
  void Unregister(uint32_t index) override {
    const std::lock_guard lock(mutex_);
    free_.push_back(index);
  }

  VkDescriptorSetLayout layout = VK_NULL_HANDLE;
  VkDescriptorSet set = VK_NULL_HANDLE;

 private:
  static constexpr uint32_t kSize = 64;
  static constexpr VkDescriptorType kType = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;

  VkDevice device_;
  VkDescriptorPool pool_ = VK_NULL_HANDLE;
  std::mutex mutex_;
  std::vector<uint32_t> free_;
};

// A command buffer with a pool of its own, for any one thread to record.
class Recorder {
 public:
  explicit Recorder(const Canvas& canvas,
                    VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_SECONDARY)
      : canvas_(canvas) {
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                       canvas.queue_family};
    VK_CHECK(vkCreateCommandPool(canvas.device, &pool, nullptr, &pool_));
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           pool_, level, 1};
    VK_CHECK(vkAllocateCommandBuffers(canvas.device, &info, &commands_));
  }
  Recorder(const Recorder&) = delete;
  ~Recorder() { vkDestroyCommandPool(canvas_.device, pool_, nullptr); }

  VkCommandBuffer Record(const std::function<void(VkCommandBuffer)>& record, bool in_pass = false) {
    VK_CHECK(vkResetCommandPool(canvas_.device, pool_, 0));
    const VkCommandBufferInheritanceInfo inherited{
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO, nullptr,
        in_pass ? canvas_.pass : VK_NULL_HANDLE};
    const VkCommandBufferBeginInfo begin{
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
        in_pass ? VkFlags{VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT} : 0, &inherited};
    VK_CHECK(vkBeginCommandBuffer(commands_, &begin));
    record(commands_);
    VK_CHECK(vkEndCommandBuffer(commands_));
    return commands_;
  }

 private:
  const Canvas& canvas_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
};

// What a frame in flight owns.
struct Slot {
  Slot(const Canvas& on, size_t band_count)
      : canvas(on), primary(on, VK_COMMAND_BUFFER_LEVEL_PRIMARY), begin(on), end(on) {
    while (bands.size() < band_count) bands.emplace_back(on);
    const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VK_CHECK(vkCreateFence(canvas.device, &info, nullptr, &fence));
  }
  ~Slot() { vkDestroyFence(canvas.device, fence, nullptr); }

  void Retire(tessera::Client& client) {
    if (frame == 0) return;
    VK_CHECK(vkWaitForFences(canvas.device, 1, &fence, VK_TRUE, UINT64_MAX));
    VK_CHECK(vkResetFences(canvas.device, 1, &fence));
    client.RetireFrame(std::exchange(frame, 0));
  }

  const Canvas& canvas;
  Recorder primary, begin, end;
  std::deque<Recorder> bands;
  VkFence fence = VK_NULL_HANDLE;
  uint64_t frame = 0;
};

// What a render graph derives from the buffers that the frame declares.
void Barrier(VkCommandBuffer commands, VkPipelineStageFlags after, VkPipelineStageFlags before,
             std::initializer_list<VkBuffer> buffers) {
  std::vector<VkBufferMemoryBarrier> barriers;
  for (VkBuffer buffer : buffers) {
    barriers.push_back(
        {VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
         VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT, VK_QUEUE_FAMILY_IGNORED,
         VK_QUEUE_FAMILY_IGNORED, buffer, 0, VK_WHOLE_SIZE});
  }
  vkCmdPipelineBarrier(commands, after, before, 0, 0, nullptr, barriers.size(), barriers.data(), 0,
                       nullptr);
}

struct Scene {
  std::span<char*> paths;
  std::vector<tessera::Texture> textures;
  VkDescriptorSet bindless_set;
  bool barriers;
};

void DrawFrame(const Canvas& canvas, tessera::Client& client, Scene& scene, Slot& slot) {
  tessera::Frame frame;
  VkCommandBuffer begin = slot.begin.Record(
      [&](VkCommandBuffer commands) { frame = Must(client.BeginFrame(commands)); });

  std::vector<VkCommandBuffer> bands(scene.paths.size());
  std::vector<std::jthread> threads;
  threads.reserve(bands.size());
  for (uint32_t band = 0; band < bands.size(); ++band) {
    threads.emplace_back([&, band] {
      tessera::Texture& texture = scene.textures[band];
      if (texture.index == 0) texture = Must(client.OpenTexture(scene.paths[band]));
      const std::array sets = {scene.bindless_set, frame.descriptor_set};
      const uint32_t rows = kCanvasSize / bands.size();
      bands[band] = slot.bands[band].Record(
          [&](VkCommandBuffer commands) {
            canvas_draw_rows(&canvas, commands, sets.data(), sets.size(), texture.index,
                             band * rows, rows);
          },
          true);
    });
  }
  threads.clear();
  VkCommandBuffer end = slot.end.Record(
      [&](VkCommandBuffer commands) { Check(client.EndFrame(commands).ok(), "EndFrame failed"); });

  constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  constexpr VkPipelineStageFlags kUpdate = kCompute | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkPipelineStageFlags kDraw = VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT;
  VkCommandBuffer all = slot.primary.Record([&](VkCommandBuffer commands) {
    const auto three = {frame.records, frame.page_table, frame.marks};
    if (scene.barriers) Barrier(commands, kDraw | kCompute, kUpdate, three);
    vkCmdExecuteCommands(commands, 1, &begin);
    if (scene.barriers) Barrier(commands, kUpdate, kDraw, three);
    canvas_begin_pass(&canvas, commands, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(commands, bands.size(), bands.data());
    vkCmdEndRenderPass(commands);
    if (scene.barriers) Barrier(commands, kDraw | kUpdate, kCompute, {frame.marks});
    vkCmdExecuteCommands(commands, 1, &end);
  });
  const VkSubmitInfo submit{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &all};
  VK_CHECK(vkQueueSubmit(canvas.queue, 1, &submit, slot.fence));
  slot.frame = frame.number;
}

void Render(Canvas& canvas, std::span<char*> paths, bool barriers) {
  Arena arena(canvas);
  BindlessSet bindless(canvas.device);
  const std::unique_ptr<tessera::Client> client = Must(tessera::Client::Connect(
      {.vulkan = {vkGetInstanceProcAddr, canvas.instance, canvas.physical_device, canvas.device,
                  canvas.queue_family, &arena, &bindless, /*record_barriers=*/false},
       .without_daemon = tessera::WithoutDaemon::kFail}));
  const std::array layouts = {bindless.layout, client->descriptor_set_layout()};
  canvas_create_pipeline(&canvas, layouts.data(), layouts.size(), SHADER_DIR "/engine.frag.spv");

  Scene scene{paths, std::vector<tessera::Texture>(paths.size()), bindless.set, barriers};
  std::array<Slot, 2> slots = {{{canvas, paths.size()}, {canvas, paths.size()}}};
  // The first frame does not know the textures that are opened while it is recorded.
  const auto sharp = [&] {
    const tessera::FrameReport report = client->stats().last_frame;
    return report.pages_seen > 0 && !report.degraded;
  };
  for (int count = 0; !sharp(); ++count) {
    Check(count < 2000, "the picture did not reach full detail");
    Slot& slot = slots[count % slots.size()];
    slot.Retire(*client);
    DrawFrame(canvas, *client, scene, slot);
  }
  for (Slot& slot : slots) slot.Retire(*client);
}

}  // namespace

int main(int argc, char** argv) {
  Check(argc > 3, "usage: small-engine OUT.ppm barriers|no-barriers FILE.tsr...");
  VK_CHECK(volkInitialize());
  Canvas canvas = canvas_create_instance();
  volkLoadInstance(canvas.instance);
  VkPhysicalDeviceFeatures features{};
  VkPhysicalDeviceVulkan12Features features12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .descriptorBindingSampledImageUpdateAfterBind = VK_TRUE,
      .descriptorBindingUpdateUnusedWhilePending = VK_TRUE,
      .descriptorBindingPartiallyBound = VK_TRUE};
  tessera::EnableRequiredFeatures(features, features12);
  const std::span<const char* const> extensions = tessera::RequiredDeviceExtensions();
  canvas_create_device(&canvas,
                       Must(tessera::ChoosePhysicalDevice(vkGetInstanceProcAddr, canvas.instance)),
                       &features, &features12, extensions.data(), extensions.size());
  volkLoadDevice(canvas.device);
  Render(canvas, {argv + 3, argv + argc}, std::string(argv[2]) == "barriers");
  canvas_save_ppm(&canvas, argv[1]);
  canvas_destroy(&canvas);
}
