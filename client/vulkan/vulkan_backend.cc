#include "client/vulkan/vulkan_backend.h"

#include <algorithm>
#include <bit>

#include "client/vulkan/frame_set.h"
#include "client/vulkan/imports.h"
#include "common/base/status.h"
#include "common/format/format.h"
#include "common/vulkan/recipes.h"

namespace tessera {
namespace {

constexpr uint32_t kNvidia = 0x10de;
constexpr size_t kMinWrites = 4096;

Result<std::unique_ptr<WholeImport>> WithView(const DeviceApi& api, const WholePlan& plan,
                                              SharedObject<VkImage> image) {
  constexpr std::array kViewTypes = {VK_IMAGE_VIEW_TYPE_2D, VK_IMAGE_VIEW_TYPE_CUBE,
                                     VK_IMAGE_VIEW_TYPE_2D_ARRAY};
  auto whole = std::make_unique<VulkanWhole>();
  whole->image = std::move(image);
  ASSIGN_OR_RETURN(whole->view, MakeView(api, whole->image.object.get(),
                                         static_cast<VkFormat>(InfoOf(plan.format).vulkan_format),
                                         kAllSubresources, kViewTypes[Raw(plan.kind)]));
  return whole;
}

}  // namespace

class VulkanBackend::VulkanFrame final : public BackendFrame {
 public:
  VulkanFrame(VulkanBackend& backend, FrameSet set) : backend_(backend), set_(std::move(set)) {}

  Status ApplyWrites(CommandTarget commands, const FrameUpdate& update) override {
    write_count_ = 0;
    for (const std::span<const CellWrite> part : update.writes) write_count_ += part.size();
    RETURN_IF_ERROR(SizeBuffers(update));
    Bind(update.imports);
    CellWrite* next = writes_->mapped<CellWrite>().data();
    for (const std::span<const CellWrite> part : update.writes)
      next = std::ranges::copy(part, next).out;

    std::vector<VkBuffer> to_clear;
    if (update.records.clear) to_clear.push_back(records_->get());
    if (update.table.clear) to_clear.push_back(table_->get());
    if (update.marks.clear) to_clear.push_back(marks_->get());
    std::vector<VkImage> to_acquire;
    for (size_t index = 0; index < update.imports->atlases.size(); ++index) {
      const Import* atlas = update.imports->atlases[index].import.get();
      if (update.written_atlases[index] && atlas != nullptr)
        to_acquire.push_back(AsAtlas(*atlas).image.object.get());
    }
    backend_.passes_->RecordUpdate(static_cast<VkCommandBuffer>(commands),
                                   {set_.get(), update.first, to_clear, to_acquire, write_count_});
    return OkStatus();
  }

  void CompactMarks(CommandTarget commands) override {
    backend_.passes_->RecordCompaction(static_cast<VkCommandBuffer>(commands), set_.get(),
                                       marks_->size() / sizeof(Cell) - 1);
  }

  Progress Await(FrameSignal signal, std::chrono::nanoseconds patience) override {
    auto* const timeline = static_cast<VkSemaphore>(signal.object);
    const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = &timeline,
                                   .pValues = &signal.value};
    const VkResult result =
        backend_.api_.WaitSemaphores(backend_.api_.device, &info, patience.count());
    if (result == VK_TIMEOUT) return Progress::kRunning;
    return result == VK_SUCCESS ? Progress::kOver : Progress::kLost;
  }

  std::span<Cell> compacted_marks() override { return readback_->mapped<Cell>(); }

  Frame Describe(uint64_t number) const {
    return {number,        set_.get(),    records_->get(),
            table_->get(), marks_->get(), write_count_ * sizeof(CellWrite)};
  }

 private:
  Status SizeBuffers(const FrameUpdate& update) {
    RETURN_IF_ERROR(backend_.Resize(backend_.marks_, update.marks.cells * sizeof(Cell),
                                    Buffer::Place::kDevice));
    RETURN_IF_ERROR(backend_.Resize(backend_.records_, update.records.cells * sizeof(Cell),
                                    Buffer::Place::kDevice));
    RETURN_IF_ERROR(backend_.Resize(backend_.table_, update.table.cells * sizeof(Cell),
                                    Buffer::Place::kDevice));
    RETURN_IF_ERROR(
        backend_.Resize(readback_, update.marks.cells * sizeof(Cell), Buffer::Place::kReadback));
    if (!writes_ || writes_->size() < write_count_ * sizeof(CellWrite)) {
      RETURN_IF_ERROR(backend_.Resize(
          writes_, std::bit_ceil(std::max<size_t>(write_count_, kMinWrites)) * sizeof(CellWrite),
          Buffer::Place::kUpload));
    }
    records_ = backend_.records_;
    table_ = backend_.table_;
    marks_ = backend_.marks_;
    return OkStatus();
  }

  void Bind(const std::shared_ptr<const Imports>& imports) {
    set_.BindBuffer(TESSERA_BINDING_RECORDS, records_->get(), records_);
    set_.BindBuffer(TESSERA_BINDING_TABLE, table_->get(), table_);
    set_.BindBuffer(TESSERA_BINDING_MARKS, marks_->get(), marks_);
    set_.BindBuffer(TESSERA_BINDING_WRITES, writes_->get(), writes_);
    set_.BindBuffer(TESSERA_BINDING_READBACK, readback_->get(), readback_);
    if (imports->lease) {
      set_.BindBuffer(TESSERA_BINDING_LEASES, AsLease(*imports->lease).buffer.object.get(),
                      imports->lease);
    } else {
      set_.BindBuffer(TESSERA_BINDING_LEASES, backend_.passes_->blank_lease().get(),
                      backend_.passes_);
    }
    set_.BindAtlases(imports);
  }

  VulkanBackend& backend_;
  FrameSet set_;
  uint32_t write_count_ = 0;
  SharedBuffer writes_;
  SharedBuffer readback_;
  // These stay until the frame is used again, so only the render thread frees a buffer.
  SharedBuffer records_;
  SharedBuffer table_;
  SharedBuffer marks_;
};

GpuIdentity IdentityOf(const PhysicalDevice& device) {
  return {device.name(), device.device_uuid, device.driver_uuid};
}

Result<std::unique_ptr<VulkanBackend>> VulkanBackend::Create(const VulkanOptions& options) {
  if (options.physical_device == VK_NULL_HANDLE)
    return InvalidArgumentError("a VkDevice needs its VkPhysicalDevice");
  ASSIGN_OR_RETURN(const InstanceApi instance, InstanceApi::Load(options.loader, options.instance));
  const PhysicalDevice device = PhysicalDevice::Describe(instance, options.physical_device);
  RETURN_IF_ERROR(device.CheckCapable());
  ASSIGN_OR_RETURN(const DeviceApi api,
                   DeviceApi::Load(instance, options.physical_device, options.device));
  std::unique_ptr<VulkanBackend> backend(new VulkanBackend(options, api));
  backend->traits_ = {Thread::kAny, IdentityOf(device), device.properties.vendorID == kNvidia};
  ASSIGN_OR_RETURN(backend->passes_, Passes::Create(backend->api_, options));
  return backend;
}

Result<std::unique_ptr<Import>> VulkanBackend::ImportLease(ExportedMemory memory) {
  auto lease = std::make_unique<VulkanLease>();
  ASSIGN_OR_RETURN(lease->buffer, MakeLeaseBuffer(api_, std::move(memory)));
  return lease;
}

Result<std::unique_ptr<Import>> VulkanBackend::ImportAtlas(uint32_t index, const AtlasPlan& plan,
                                                           ExportedMemory memory) {
  auto atlas = std::make_unique<VulkanAtlas>();
  ASSIGN_OR_RETURN(atlas->image, MakeAtlas(api_, plan, std::move(memory)));
  ASSIGN_OR_RETURN(atlas->view,
                   MakeView(api_, atlas->image.object.get(),
                            static_cast<VkFormat>(InfoOf(plan.shape.format).vulkan_format)));
  atlas->registry = options_.atlas_registry;
  atlas->descriptor_index =
      atlas->registry != nullptr ? atlas->registry->Register(atlas->view.get()) : index;
  return atlas;
}

Result<std::unique_ptr<BackendFrame>> VulkanBackend::MakeFrame() {
  ASSIGN_OR_RETURN(FrameSet set, FrameSet::Create(api_, *passes_));
  return std::make_unique<VulkanFrame>(*this, std::move(set));
}

Result<std::unique_ptr<WholeImport>> VulkanBackend::ImportWhole(const WholePlan& plan,
                                                                ExportedMemory memory) {
  ASSIGN_OR_RETURN(SharedObject<VkImage> image, MakeWhole(api_, plan, std::move(memory)));
  return WithView(api_, plan, std::move(image));
}

Result<std::unique_ptr<Import>> VulkanBackend::ImportBlock(ExportedMemory memory) {
  auto imported = std::make_unique<VulkanBlock>();
  ASSIGN_OR_RETURN(imported->block, ImportBlockMemory(api_, std::move(memory)));
  return imported;
}

Result<std::unique_ptr<WholeImport>> VulkanBackend::ImportWholeAt(const WholePlan& plan,
                                                                  const Import& block,
                                                                  uint64_t offset) {
  VkDeviceMemory memory = static_cast<const VulkanBlock&>(block).block.memory.get();
  SharedObject<VkImage> image;
  ASSIGN_OR_RETURN(image.object, MakeWholeAt(api_, plan, memory, offset));
  return WithView(api_, plan, std::move(image));
}

void VulkanBackend::RecordAcquire(VkCommandBuffer commands, VkImage whole) const {
  const VkImageMemoryBarrier barrier =
      HandOverWhole(whole, VK_QUEUE_FAMILY_EXTERNAL, options_.queue_family);
  api_.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                          VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                          &barrier);
}

Frame VulkanBackend::Describe(uint64_t number, const BackendFrame& frame) {
  return static_cast<const VulkanFrame&>(frame).Describe(number);
}

Status VulkanBackend::Resize(SharedBuffer& buffer, uint64_t bytes, Buffer::Place place) {
  if (buffer && buffer->size() == bytes) return OkStatus();
  ASSIGN_OR_RETURN(Buffer created, Buffer::Create(api_, bytes,
                                                  VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                                      VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                                  place, options_.allocator));
  if (place == Buffer::Place::kReadback) std::ranges::fill(created.mapped(), std::byte{});
  device_bytes_ += bytes;
  buffer = SharedBuffer(new Buffer(std::move(created)), [this](const Buffer* freed) {
    device_bytes_ -= freed->size();
    delete freed;
  });
  return OkStatus();
}

}  // namespace tessera
