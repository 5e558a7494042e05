// Holds the decoders, and through them the encoders, against a decoder that is not ours: the Vulkan
// driver's.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <set>

#include "common/base/status.h"
#include "common/format/format.h"
#include "common/vulkan/buffer.h"
#include "common/vulkan/command_stream.h"
#include "common/vulkan/instance.h"
#include "gtest/gtest.h"
#include "tests/common/texels/images.h"
#include "tests/support/status.h"
#include "tools/gpu/drawing.h"

namespace tessera::test {
namespace {

using Color = std::array<float, 4>;

constexpr uint32_t kBlocks = 4096;  // A strip of 16,384 texels, the most that drivers take.
constexpr VkExtent3D kExtent = {4, 4 * kBlocks, 1};
constexpr VkImageSubresourceLayers kLayer = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};

float ToFloat(TexelType type, int value) {
  if (type == TexelType::kUnorm8) return value / 255.0F;
  if (type == TexelType::kSnorm8) return value / 127.0F;
  return std::copysign(
      static_cast<float>(std::bit_cast<_Float16>(static_cast<uint16_t>(std::abs(value)))), value);
}

class DriverDecoder : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(Open()); }

  void ExpectAgreement(Format format, const Bytes& blocks) {
    ASSERT_OK_AND_ASSIGN(const std::vector<Color> theirs, DecodeOnDevice(format, blocks));
    const Strip ours = DecodeStrip(format, blocks);
    // BC6H and BC7 are specified to the bit. The older formats leave drivers some freedom, of
    // which lavapipe takes up to two levels and GPUs more.
    const float levels =
        device_->physical().properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? 2.01F : 9;
    const float tolerance =
        (format >= Format::kBc6h ? 0.01F : levels) * ToFloat(TexelTypeOf(format), 1);
    for (size_t i = 0; i < ours.size(); ++i) {
      for (int c = 0; c < 4; ++c) {
        const float expected = ToFloat(TexelTypeOf(format), ours[i][c]);
        if (theirs[i][c] == expected) continue;  // Infinity, too.
        ASSERT_NEAR(theirs[i][c], expected, tolerance)
            << InfoOf(format).name << ", block " << i / 16 << ", texel " << i % 16 << ", channel "
            << c;
      }
    }
  }

 private:
  struct Image {
    Owned<VkDeviceMemory> memory;
    Owned<VkImage> image;
  };

  Status Open() {
    setenv("TESSERA_VALIDATE", "1", 0);
    ASSIGN_OR_RETURN(instance_, Instance::Create());
    ASSIGN_OR_RETURN(const PhysicalDevice physical,
                     PickPhysicalDevice(PhysicalDevice::All(instance_->api()), ""));
    ASSIGN_OR_RETURN(device_, Device::Create(*instance_, physical, {}));
    ASSIGN_OR_RETURN(stream_, CommandStream::Create(*device_));
    return OkStatus();
  }

  Result<Image> MakeImage(VkFormat format, VkCommandBuffer commands) const {
    const DeviceApi& api = device_->api();
    const VkImageCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = format,
        .extent = kExtent,
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    Image made;
    ASSIGN_OR_RETURN(made.image, api.Make(api.CreateImage, api.DestroyImage, info, "an image"));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(api.device, made.image.get(), &needs);
    ASSIGN_OR_RETURN(const uint32_t type, api.MemoryType(needs.memoryTypeBits, 0, 0));
    ASSIGN_OR_RETURN(made.memory, api.Allocate(needs.size, type));
    RETURN_IF_ERROR(
        VulkanStatus(vkBindImageMemory(api.device, made.image.get(), made.memory.get(), 0),
                     "cannot bind an image"));
    const VkImageMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .image = made.image.get(),
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                         VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1, &barrier);
    return made;
  }

  // A blit to a float image decodes without a shader.
  Result<std::vector<Color>> DecodeOnDevice(Format format, const Bytes& blocks) const {
    ASSIGN_OR_RETURN(
        const Buffer buffer,
        Buffer::Create(device_->api(), kBlocks * 16 * sizeof(Color),
                       VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                       Buffer::Place::kReadback));
    std::ranges::copy(blocks, buffer.mapped().begin());
    ASSIGN_OR_RETURN(VkCommandBuffer commands, stream_->Begin());
    ASSIGN_OR_RETURN(const Image from,
                     MakeImage(static_cast<VkFormat>(InfoOf(format).vulkan_format), commands));
    ASSIGN_OR_RETURN(const Image to, MakeImage(VK_FORMAT_R32G32B32A32_SFLOAT, commands));
    const VkBufferImageCopy copy = {.imageSubresource = kLayer, .imageExtent = kExtent};
    const VkOffset3D corner = {kExtent.width, kExtent.height, 1};
    const VkImageBlit blit = {kLayer, {{}, corner}, kLayer, {{}, corner}};
    constexpr VkImageLayout kLayout = VK_IMAGE_LAYOUT_GENERAL;
    vkCmdCopyBufferToImage(commands, buffer.get(), from.image.get(), kLayout, 1, &copy);
    FullBarrier(commands);
    vkCmdBlitImage(commands, from.image.get(), kLayout, to.image.get(), kLayout, 1, &blit,
                   VK_FILTER_NEAREST);
    FullBarrier(commands);
    vkCmdCopyImageToBuffer(commands, to.image.get(), kLayout, buffer.get(), 1, &copy);
    FullBarrier(commands);
    ASSIGN_OR_RETURN(const uint64_t value, stream_->Submit());
    RETURN_IF_ERROR(stream_->Wait(value));
    RETURN_IF_ERROR(Instance::ValidationStatus());
    return std::vector<Color>(buffer.mapped<Color>().begin(), buffer.mapped<Color>().end());
  }

  std::unique_ptr<Instance> instance_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<CommandStream> stream_;
};

// Random bytes reach all 32 codes of BC6H and both orders of BC1's and BC4's endpoints.
TEST_F(DriverDecoder, AgreesOnRandomBlocks) {
  for (const Format format : BlockFormats()) {
    ExpectAgreement(format, RandomBytes(kBlocks * InfoOf(format).block_bytes));
  }
}

TEST_F(DriverDecoder, AgreesOnEveryModeAndPartitionOfBc7) {
  Bytes blocks = RandomBytes(kBlocks * 16);
  for (size_t block = 0; block < kBlocks; ++block) {
    // A ninth mode is the reserved one.
    const size_t head = (block / 9 % 256 * 2 + 1) << (block % 9);
    blocks[16 * block] = static_cast<std::byte>(head);
    blocks[16 * block + 1] = static_cast<std::byte>(head >> 8);
  }
  ExpectAgreement(Format::kBc7, blocks);
}

TEST_F(DriverDecoder, AgreesOnTheEncodersBlocks) {
  for (const Format format : BlockFormats()) {
    for (const Quality quality : {Quality::kDefault, Quality::kHigh}) {
      const Bytes blocks = EncodeStrip(format, quality, VariedStrip(format, kBlocks));
      ExpectAgreement(format, blocks);
      if (format < Format::kBc6h || quality != Quality::kHigh) continue;
      std::set<int> modes;
      for (size_t at = 0; at < blocks.size(); at += 16) {
        const auto head = static_cast<uint8_t>(blocks[at]);
        modes.insert(format == Format::kBc7 ? std::countr_zero(head)
                                            : head & ((head & 2) != 0 ? 31 : 1));
      }
      EXPECT_EQ(modes.size(), format == Format::kBc7 ? 8 : 14) << "not every mode was checked";
    }
  }
}

}  // namespace
}  // namespace tessera::test
