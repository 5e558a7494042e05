#include "common/base/byte_size.h"
#include "common/base/text.h"
#include "common/format/texture_layout.h"
#include "tests/support/status.h"

namespace tessera {
namespace {

TextureDesc Bc7(uint32_t width, uint32_t height, uint32_t mips = 0) {
  return {.width = width, .height = height, .mips = mips, .layers = {{Format::kBc7}}};
}

TEST(ByteSize, TakesWhatPeopleType) {
  EXPECT_EQ(*ParseByteSize("4096"), 4096U);
  EXPECT_EQ(*ParseByteSize("512MiB"), 512U << 20);
  EXPECT_EQ(*ParseByteSize("2G"), uint64_t{2} << 30);
  EXPECT_EQ(*ParseByteSize(" 1.5 kb "), 1536U);
  for (const char* text : {"", "-1", "MiB", "1,5G", "12 parsecs", "nan", "1e30"}) {
    EXPECT_ERROR(ParseByteSize(text), "is not a size");
  }
}

TEST(Printable, KeepsLettersAndEscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("Größe 木.png"), "Größe 木.png");
  EXPECT_EQ(Printable("a\x1b[2J\n\xff\xc2\x9b"), R"(a\x1b[2J\x0a\xff\xc2\x9b)");
}

TEST(TextureLayout, SmallMipsTakeSmallSlots) {
  ASSERT_OK_AND_ASSIGN(const TextureLayout layout, TextureLayout::Create(Bc7(5400, 2700)));
  EXPECT_EQ(layout.mips(), 13U);
  EXPECT_EQ(layout.PageBytes(0), 18496U);
  EXPECT_EQ(layout.level(7).edge, 72U);
  EXPECT_EQ(layout.first_tail_mip(), 9U);
  EXPECT_EQ(layout.level(9).edge, 24U);
}

TEST(TextureLayout, ATextureWithoutMipsHasNoTail) {
  EXPECT_EQ(TextureLayout::Create(Bc7(8, 8, 1))->first_tail_mip(), 1U);
  EXPECT_EQ(TextureLayout::Create(Bc7(512, 512, 2))->first_tail_mip(), 2U);
  EXPECT_EQ(TextureLayout::Create(Bc7(512, 512, 3))->first_tail_mip(), 2U);
}

TEST(TextureLayout, EveryPageOfAnOddSizeHasANumberAndAParent) {
  ASSERT_OK_AND_ASSIGN(const TextureLayout layout, TextureLayout::Create(Bc7(1025, 257)));
  for (uint32_t number = 0; number + 1 < layout.page_count(); ++number) {
    EXPECT_EQ(layout.PageNumber(layout.PageAt(number)), number);
    EXPECT_TRUE(layout.Contains(*layout.Parent(layout.PageAt(number))));
  }
}

TEST(TextureLayout, NamesWhatIsWrong) {
  EXPECT_OK(TextureLayout::Create(Bc7(1 << 20, 1 << 20)));
  EXPECT_ERROR(TextureLayout::Create(Bc7(0, 4)), "0 x 4");
  EXPECT_ERROR(TextureLayout::Create(Bc7(4, 4, 4)), "at most 3 mips");
  TextureDesc desc = Bc7(1 << 22, 4);
  desc.page_size = 16;
  EXPECT_ERROR(TextureLayout::Create(desc), "larger pages");
  desc.border = 1;
  EXPECT_ERROR(TextureLayout::Create(desc), "multiple of 4");
}

TEST(WrapCoordinate, FollowsVulkansAddressModes) {
  EXPECT_EQ(WrapCoordinate(-1, 5, Wrap::kRepeat), 4U);
  EXPECT_EQ(WrapCoordinate(-1, 5, Wrap::kMirror), 0U);
  EXPECT_EQ(WrapCoordinate(6, 5, Wrap::kMirror), 3U);
  EXPECT_EQ(WrapCoordinate(9, 5, Wrap::kClamp), 4U);
}

}  // namespace
}  // namespace tessera
