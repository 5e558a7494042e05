#include "common/format/trace.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "common/format/trace_writer.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace tessera {
namespace {

using ::testing::ElementsAre;

constexpr const char* kTwoTextures =
    "tessera-trace 2\n"
    "texture 0 4096x2048 page=64 border=8 mips=3 formats=bc7-srgb,bc5\n"
    "0 0 +2/15/7\n"
    "texture 1 300x200 page=128 border=4 mips=9 formats=rgba8\n"
    "0 1 +2/15/7 +1/0/2/1\n"
    "9 1 -1/0/2/1\n";

Status Write(const Trace& trace, const std::string& path) {
  ASSIGN_OR_RETURN(TraceWriter writer, TraceWriter::Create(path));
  for (const TextureLayout& layout : trace.textures) writer.Declare(layout);
  for (const TraceStep& step : trace.steps) writer.Write(step);
  return writer.Finish();
}

TEST(Trace, WithoutAVersionHasOneTextureOfDefaultPagesAndNoTail) {
  ASSERT_OK_AND_ASSIGN(const Trace trace, ParseTrace("3 70 +0/511/2 +9/0/0\n3 5\n4 70 -9/0/0"));
  EXPECT_THAT(trace.steps,
              ElementsAre(TraceStep{3, 0, {{{0, 0, 511, 2}, true}, {{0, 9, 0, 0}, true}}},
                          TraceStep{3, 1, {}}, TraceStep{4, 0, {{{0, 9, 0, 0}, false}}}));
  EXPECT_EQ(trace.client_count, 2);
  ASSERT_EQ(trace.textures.size(), 1);
  EXPECT_EQ(trace.textures[0].PageBytes(9), 136 * 136);
  EXPECT_EQ(trace.textures[0].first_tail_mip(), trace.textures[0].mips());
}

TEST(Trace, DeclaresTexturesBetweenFrames) {
  ASSERT_OK_AND_ASSIGN(const Trace trace, ParseTrace(kTwoTextures));
  ASSERT_EQ(trace.textures.size(), 2);
  EXPECT_EQ(trace.textures[0].desc(),
            (TextureDesc{.width = 4096,
                         .height = 2048,
                         .mips = 3,
                         .page_size = 64,
                         .border = 8,
                         .layers = {{.format = Format::kBc7Srgb}, {.format = Format::kBc5}}}));
  EXPECT_EQ(trace.steps.back(), (TraceStep{9, 1, {{{1, 0, 2, 1}, false}}}));
}

TEST(Trace, ReadsTheSameAsAnEditorSavesIt) {
  ASSERT_OK_AND_ASSIGN(const Trace clean, ParseTrace("0 0 +0/1/2 +1/0/1\n1 0 -0/1/2\n"));
  ASSERT_OK_AND_ASSIGN(
      const Trace saved,
      ParseTrace("\xef\xbb\xbf# A title\r\n\r\n 0\t0  +0/1/2 +1/0/1 # Why\r1 0 -0/1/2 \r\n\r\n"));
  EXPECT_EQ(saved.steps, clean.steps);
}

TEST(Trace, ErrorsNameTheLineAndTheCause) {
  const std::string version = "tessera-trace 2\n";
  const std::pair<std::string, std::string> cases[] = {
      {"# Nothing\n", "no frames"},
      {"tessera-trace 3\n", "line 1: expected version 2, not \"3\""},
      {"0 0\n" + version, "line 2: the version must come first"},
      {"texture 0 64x64\n", "line 1: a trace that declares textures starts with"},
      {version + "texture 1 64x64\n", "line 2: expected texture number 0"},
      {version + "texture 0\n", "line 2: a texture needs a number and a size"},
      {version + "texture 0 64\n", "line 2: expected a size"},
      {version + "texture 0 64x64 pages=64\n", "line 2: expected page=N"},
      {version + "texture 0 64x64 page=100\n", "line 2: the page size must be a power of two"},
      {version + "texture 0 64x64 formats=bc7,astc\n", "not \"astc\""},
      {version + "0 0 +0/0/0\n", "line 2: +0/0/0: texture 0 has not been declared"},
      {version + "texture 0 256x256\n0 0 +0/2/0\n", "line 3: +0/2/0: texture 0 has no such page"},
      {"0 0 +0/65537/0\n", "no such page"},
      {"0 0 +32/0/0\n", "no such page"},
      {"5 0\n\n4 0\n", "line 3: expected frame 5 or later"},
      {"-1 0\n", "expected a frame number"},
      {"0 +0/1/1\n", "expected a client number"},
      {"0 0 0/1/1\n", "expected + or -"},
      {"0 0 +0/1\n", "not \"+0/1\""},
      {"0 0 +0/1/4294967296\n", "expected + or -"},
      {"0 7 +0/1/1\n1 7 +0/1/1\n", "line 2: +0/1/1: the page is already in client 7's view"},
      {"0 7 +0/1/1\n1 8 -0/1/1\n", "line 2: -0/1/1: the page is not in client 8's view"},
      {"\x1b[2J 0\n", "not \"\\x1b[2J\""},
  };
  for (const auto& [text, words] : cases) EXPECT_ERROR(ParseTrace(text), words) << text;
}

TEST(TraceWriter, WritesWhatReadsBackPlainOrGzipped) {
  const test::TempDir dir;
  ASSERT_OK_AND_ASSIGN(const Trace trace, ParseTrace(kTwoTextures));
  for (const auto& [name, start] :
       {std::pair("a.trace", "tessera-trace 2\n"), {"a.gz", "\x1f\x8b"}}) {
    ASSERT_OK(Write(trace, dir / name));
    EXPECT_TRUE(test::ReadFile(dir / name).starts_with(start));
    ASSERT_OK_AND_ASSIGN(const Trace read, ReadTrace(dir / name));
    EXPECT_EQ(read.steps, trace.steps);
    ASSERT_EQ(read.textures.size(), 2);
    EXPECT_EQ(read.textures[0].desc(), trace.textures[0].desc());
    EXPECT_EQ(read.textures[1].desc(), trace.textures[1].desc());
  }
}

TEST(TraceWriter, LeavesTheEarlierFileUnlessFinished) {
  const test::TempDir dir;
  test::WriteFile(dir / "a.trace", "earlier");
  {
    ASSERT_OK_AND_ASSIGN(TraceWriter writer, TraceWriter::Create(dir / "a.trace"));
    writer.Write({});
  }
  EXPECT_EQ(test::ReadFile(dir / "a.trace"), "earlier");
}

TEST(Trace, AGzippedFileCutAnywhereIsRefused) {
  const test::TempDir dir;
  ASSERT_OK_AND_ASSIGN(const Trace trace, ParseTrace(kTwoTextures));
  ASSERT_OK(Write(trace, dir / "a.gz"));
  for (size_t size = std::filesystem::file_size(dir / "a.gz"); size-- > 0;) {
    std::filesystem::resize_file(dir / "a.gz", size);
    EXPECT_ERROR(ReadTrace(dir / "a.gz"), "a.gz: ") << size;
  }
}

TEST(Trace, AFileThatCannotBeReadIsNamed) {
  const test::TempDir dir;
  EXPECT_ERROR(ReadTrace(dir / "absent"), "absent: No such file");
  EXPECT_ERROR(ReadTrace(dir.path()), "Is a directory");
}

}  // namespace
}  // namespace tessera
