// Whole textures' part of the public API: makes a key of what is given, and says how to get texels.
#include <array>
#include <filesystem>

#include "client/api/client_impl.h"
#include "client/api/whole_pixels.h"
#include "client/images/open_page_file.h"
#include "client/vulkan/vulkan_backend.h"
#include "common/format/format.h"
#include "common/texels/page_file_levels.h"
#include "fmt/format.h"

namespace tessera {

Result<WholeTexture> Client::OpenWhole(const Pixels& pixels, const WholeOptions& options) {
  const Clock::time_point deadline = Deadline(Clock::now(), options.timeout);
  ASSIGN_OR_RETURN(Runtime* const runtime, impl_->GetRuntime());
  ASSIGN_OR_RETURN(const WholePixels whole, WholePixels::Create(pixels, options));
  return runtime->wholes().Open(whole.key(), options.name,
                                std::bind_front(&WholePixels::Write, &whole), deadline);
}

Result<WholeTexture> Client::OpenWhole(const std::string& path, const WholeOptions& options) {
  const Clock::time_point deadline = Deadline(Clock::now(), options.timeout);
  ASSIGN_OR_RETURN(Runtime* const runtime, impl_->GetRuntime());
  PixelOptions baking = options.pixels;
  baking.mips = 0;
  ASSIGN_OR_RETURN(const OpenedPageFile file, OpenPageFileOrImage(path, baking, deadline));
  const PageFileHeader& header = file.reader.header();
  const TextureDesc& desc = header.tiles()[0].layout.desc();
  if (header.tiles().size() > 1)
    return InvalidArgumentError(path + " is a UDIM set, which only a paged texture can be");
  if (options.layer >= desc.layers.size())
    return OutOfRangeError(fmt::format("{} has no layer {}", path, options.layer));

  const std::array<uint64_t, 2> recipe = {kPageFileVersion, options.layer};
  const WholeKey key{
      {options.kind, desc.layers[options.layer].format, desc.width, desc.height,
       options.kind == WholeKind::kCube ? 6U : 1U,
       options.pixels.mips == 0 ? desc.mips : std::min(options.pixels.mips, desc.mips)},
      header.content_id,
      HashBytes(std::as_bytes(std::span(recipe)))};
  const WholePlan& plan = key.plan;
  RETURN_IF_ERROR(Annotate(plan.Check(), path));
  const auto write = [&](std::span<std::byte> texels) {
    for (uint32_t mip = 0; mip < plan.mips; ++mip) {
      const std::span<std::byte> level = texels.subspan(
          plan.OffsetOf(mip, 0), ImageBytes(plan.format, plan.width_at(mip), plan.height_at(mip)));
      RETURN_IF_ERROR(Annotate(ReadLevel(file.reader, 0, options.layer, mip, level), path));
      for (uint32_t face = 1; face < plan.images; ++face)
        std::ranges::copy(level, &texels[plan.OffsetOf(mip, face)]);
    }
    return OkStatus();
  };
  std::error_code error;
  const std::string name =
      options.name.empty() ? std::filesystem::absolute(path, error).string() : options.name;
  return runtime->wholes().Open(key, name, write, deadline);
}

Status Client::AcquireWhole(VkCommandBuffer commands, const WholeTexture& texture) {
  ASSIGN_OR_RETURN(Runtime* const runtime, impl_->GetRuntime());
  if (impl_->vulkan == nullptr)
    return FailedPreconditionError("only a client with a VkDevice acquires whole textures");
  if (commands == nullptr) return InvalidArgumentError("the command buffer is null");
  ASSIGN_OR_RETURN(const WholeTexture open, runtime->wholes().Find(texture.id));
  impl_->vulkan->RecordAcquire(commands, open.image);
  return OkStatus();
}

Status Client::CloseWhole(const WholeTexture& texture) {
  ASSIGN_OR_RETURN(Runtime* const runtime, impl_->GetRuntime());
  return runtime->wholes().Close(texture.id);
}

}  // namespace tessera
