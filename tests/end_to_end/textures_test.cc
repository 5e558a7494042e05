// Textures that change, come and go, or are vast.
#include <fcntl.h>
#include <sys/resource.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "common/base/hash.h"
#include "common/format/page_file_reader.h"
#include "tests/support/daemon.h"
#include "tests/support/renderer.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

// The same but for the texels of page (5, 5) at mip 0 that are in no other page's border.
LabelledTexture Edited(LabelledTexture texture) {
  texture.seed_at = [](uint32_t mip, uint32_t x, uint32_t y) {
    return mip == 0 && x / 8 == 21 && y / 8 == 21 ? std::optional(99U) : std::nullopt;
  };
  return texture;
}

Probe::Sample AtTheEdit(Texture texture, const LabelledTexture& labels) {
  return {texture.index, 0, 172.0F / labels.desc.width, 172.0F / labels.desc.height, 0};
}

class Textures : public testing::Test {
 protected:
  // Every frame shows the old or the new texel at full detail, and in the end the new one.
  void ExpectEditWithoutADrop(Renderer& renderer, Texture texture) const {
    std::vector<Probe::Sample> view = Renderer::Pages(texture, labels_, {0, 0, 0, 8, 8});
    view.push_back(AtTheEdit(texture, labels_));
    EXPECT_TRUE(Eventually([&] {
      const std::vector<Probe::Color> colors = Must(renderer.probe().Run(view, Feedback::kStream));
      const bool edited = Renderer::Judge(Edited(labels_), view, colors).sharp();
      EXPECT_TRUE(edited || Renderer::Judge(labels_, view, colors).sharp());
      return edited;
    }));
  }

  const TempDir dir_;
  const std::string path_ = dir_ / "labels.tsr";
  const LabelledTexture labels_{512, 512};
  const PageRect view_{0, 0, 0, 8, 8};
  const Daemon daemon_{{"--budget=64M"}};
  Renderer renderer_{daemon_.address()};
};

TEST_F(Textures, AFileBakedAgainShowsWithOnlyItsChangedPageUploaded) {
  ASSERT_OK(labels_.Write(path_));
  const Texture texture = Must(renderer_->OpenTexture(path_));
  ASSERT_TRUE(renderer_.DrawUntilSharp(labels_, Renderer::Pages(texture, labels_, view_)));
  ASSERT_TRUE(
      Eventually([&] { return renderer_->stats().mapped_pages == 64 + 16 + 4 + 1 + 1 + 5; }));
  const uint64_t uploads = daemon_.status().uploads();
  ASSERT_OK(Edited(labels_).Write(path_));
  ExpectEditWithoutADrop(renderer_, texture);
  EXPECT_TRUE(Eventually([&] { return daemon_.status().textures() == 1; }));
  EXPECT_EQ(daemon_.status().uploads(), uploads + 1);
  EXPECT_TRUE(renderer_.Draw(labels_, Renderer::Pages(texture, labels_, view_)).sharp());

  const LabelledTexture resized(300, 700, 5, 2);
  ASSERT_OK(resized.Write(path_));
  ASSERT_TRUE(Eventually([&] { return renderer_->Describe(texture)->desc.width == 300; }));
  EXPECT_TRUE(renderer_.DrawUntilSharp(resized, Renderer::Pages(texture, resized, view_)));
}

TEST_F(Textures, AnInvalidatedRegionKeepsItsOldPagesUntilTheNewOnesCommit) {
  std::atomic<bool> edited = false;
  std::atomic<int> calls = 0;
  const Texture texture = Must(renderer_->CreateTexture(
      labels_.desc,
      [&, before = labels_.Producer(), after = Edited(labels_).Producer()](const PageToFill& fill) {
        const bool filled = (edited ? after : before)(fill);
        ++calls;
        return filled;
      }));
  ASSERT_TRUE(renderer_.DrawUntilSharp(labels_, Renderer::Pages(texture, labels_, view_)));
  edited = true;
  ASSERT_OK(
      renderer_->Invalidate({texture, 168 / 512.0F, 168 / 512.0F, 176 / 512.0F, 176 / 512.0F}));
  ExpectEditWithoutADrop(renderer_, texture);
  ASSERT_OK(renderer_->CloseTexture(texture));
  ASSERT_OK(renderer_->Sync(kPatience));
  EXPECT_LT(calls, 91 + 30);
}

TEST_F(Textures, AnAnswerThatComesAfterAnInvalidationIsStale) {
  std::promise<void> asked;
  std::promise<void> invalidated;
  std::atomic<bool> first = true;
  const Texture texture = Must(renderer_->CreateTexture(
      labels_.desc,
      [&, before = labels_.Producer(), after = Edited(labels_).Producer()](const PageToFill& fill) {
        if (fill.page.mip != 0 || !first.exchange(false)) return after(fill);
        asked.set_value();
        invalidated.get_future().wait();
        return before(fill);
      }));
  const Page page{texture, 0, 5, 5};
  ASSERT_OK(renderer_->Request({&page, 1}));
  asked.get_future().wait();
  ASSERT_OK(renderer_->Invalidate({texture}));
  ASSERT_OK(renderer_->Sync(kPatience));
  invalidated.set_value();
  EXPECT_TRUE(renderer_.DrawUntilSharp(Edited(labels_), std::array{AtTheEdit(texture, labels_)}));
  EXPECT_TRUE(Eventually([&] { return daemon_.status().results().at("StaleRequest") > 0; }));
}

TEST_F(Textures, AProducerThatFailsOrThrowsIsAskedAgain) {
  const Texture texture = Must(renderer_->CreateTexture(
      labels_.desc, [fill = labels_.Producer(),
                     calls = std::make_shared<std::atomic<int>>()](const PageToFill& page) {
        if (++*calls == 7) throw std::runtime_error("not now");
        return *calls > 100 && fill(page);
      }));
  EXPECT_TRUE(renderer_.DrawUntilSharp(labels_, Renderer::Pages(texture, labels_, view_)));
  EXPECT_EQ(daemon_.status().results().at("UploadFailed"), 100U);
}

TEST_F(Textures, ReadersOfANameOutliveItsProducers) {
  const Texture texture = Must(renderer_->OpenNamed("terrain"));
  EXPECT_ERROR(renderer_->Describe(texture), "not been published");
  std::string errors;
  const auto connect = [&] { return Must(Client::Connect({.daemon = daemon_.address()})); };
  auto first =
      Must(Client::Connect({.daemon = daemon_.address(), .on_error = [&](const Status& status) {
                              errors += status.message();
                            }}));
  ASSERT_OK(first->CreateTexture(labels_.desc, labels_.Producer(), {"terrain"}));
  ASSERT_TRUE(Eventually([&] { return renderer_->Describe(texture).ok(); }));
  const auto view = Renderer::Pages(texture, labels_, view_);
  ASSERT_TRUE(renderer_.DrawUntilSharp(labels_, view));

  auto second = connect();
  ASSERT_OK(second->CreateTexture(labels_.desc, Edited(labels_).Producer(), {"terrain"}));
  EXPECT_ERROR(second->Sync(kPatience), "terrain: the texture has a live producer");
  ASSERT_OK(second->CreateTexture(labels_.desc, Edited(labels_).Producer(), {"terrain", true}));
  ExpectEditWithoutADrop(renderer_, texture);
  ASSERT_OK(first->Sync(kPatience));
  EXPECT_THAT(errors, HasSubstr("another producer has taken over"));

  first.reset();
  second.reset();
  const auto elsewhere = Renderer::Pages(texture, labels_, {0, 8, 8, 16, 16});
  ASSERT_TRUE(Eventually([&] { return daemon_.status().clients_size() == 1; }));
  EXPECT_TRUE(renderer_.Draw(labels_, view).sharp());
  EXPECT_EQ(renderer_.Draw(labels_, elsewhere).coarser, elsewhere.size());
  const auto third = connect();
  ASSERT_OK(third->CreateTexture(labels_.desc, labels_.Producer(), {"terrain"}));
  EXPECT_TRUE(renderer_.DrawUntilSharp(labels_, elsewhere));
}

TEST_F(Textures, AMillionTexelsSquareTakeNoMoreBuffersThanASmallTexture) {
  ASSERT_TRUE(renderer_.DrawUntilSharp(
      labels_, Renderer::Pages(Must(renderer_->CreateTexture(labels_.desc, labels_.Producer())),
                               labels_, view_)));
  const Frame small = Must(renderer_->BeginFrame(Must(renderer_.gpu().commands().Begin())));
  renderer_->AbandonFrame();
  LabelledTexture vast(1 << 20, 1 << 20);
  vast.desc.page_size = 128;
  const Texture texture = Must(renderer_->CreateTexture(vast.desc, vast.Producer()));
  ASSERT_TRUE(
      renderer_.DrawUntilSharp(vast, Renderer::Pages(texture, vast, {0, 8184, 8184, 8192, 8192})));
  const Frame large = Must(renderer_->BeginFrame(Must(renderer_.gpu().commands().Begin())));
  renderer_->AbandonFrame();
  EXPECT_EQ(large.page_table, small.page_table);
  EXPECT_EQ(large.marks, small.marks);
}

TEST_F(Textures, ThousandsOpenWithinTheUsualLimitOnOpenFiles) {
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit usual{1024, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &usual);
  const absl::Cleanup restore = [&] { setrlimit(RLIMIT_NOFILE, &before); };
  const LabelledTexture small(40, 40);
  ASSERT_OK(small.Write(path_));
  Texture last;
  for (int i = 0; i < 3000; ++i) {
    std::filesystem::copy_file(path_, path_ + std::to_string(i));
    last = Must(renderer_->OpenTexture(path_ + std::to_string(i)));
  }
  ASSERT_OK(renderer_->Sync(kPatience));
  EXPECT_EQ(daemon_.status().textures(), 3000U);
  EXPECT_TRUE(renderer_.DrawUntilSharp(small, Renderer::Pages(last, small, {0, 0, 0, 2, 2})));
}

TEST_F(Textures, TheyOpenAndCloseWhileAFrameIsInFlight) {
  ASSERT_OK(labels_.Write(path_));
  for (uint32_t seed = 2; seed < 6; ++seed) {
    const Texture texture = Must(renderer_->OpenTexture(path_));
    const auto view = Renderer::Pages(texture, labels_, view_);
    ASSERT_TRUE(renderer_.DrawUntilSharp(labels_, view));
    ASSERT_OK(renderer_.probe().Record(view, Feedback::kStream));
    ASSERT_OK(renderer_->CloseTexture(texture));
    ASSERT_OK(renderer_->Sync(kPatience));
    EXPECT_ERROR(renderer_->CloseTexture(texture), "is not open");

    const LabelledTexture other(512, 512, seed);
    const Texture successor = Must(renderer_->CreateTexture(other.desc, other.Producer()));
    EXPECT_EQ(successor.index, texture.index);
    ASSERT_OK(renderer_->Pin({successor}));
    ASSERT_TRUE(
        Eventually([&] { return renderer_->stats().mapped_pages == other.layout().page_count(); }));
    ASSERT_OK(renderer_.probe().Submit());
    EXPECT_TRUE(Renderer::Judge(labels_, view, Must(renderer_.probe().Read())).sharp());
    EXPECT_TRUE(renderer_.Draw(other, view).sharp());
    ASSERT_OK(renderer_->CloseTexture(successor));
    ASSERT_OK(renderer_->Sync(kPatience));
  }
}

// A hole in front of the pages stands in for the first 5 GiB.
TEST_F(Textures, AFileOverFourGibibytesSamplesRightlyAtItsFarEndAlsoInsideAnArchive) {
  constexpr uint64_t kHole = uint64_t{5} << 30;
  constexpr uint64_t kStart = 1001;
  ASSERT_OK(labels_.Write(path_));
  const PageFileReader reader = Must(PageFileReader::Open(path_));
  PageFileHeader header = reader.header();
  std::vector<IndexEntry> index(header.entry_count());
  ASSERT_OK(reader.ReadEntries(0, index));
  for (size_t number = 0; number < index.size(); ++number) {
    index[number].offset += kHole;
    index[number].check = index[number].ExpectedCheck(number, header.content_id);
  }
  header.file_bytes += kHole;
  const std::string whole = ReadFile(path_);
  const UniqueFd archive(open((dir_ / "archive").c_str(), O_CREAT | O_RDWR, 0600));
  ASSERT_OK(WriteAt(archive.get(), kStart, header.Serialize()));
  ASSERT_OK(
      WriteAt(archive.get(), kStart + header.index_offset(), std::as_bytes(std::span(index))));
  ASSERT_OK(WriteAt(archive.get(), kStart + kHole, std::as_bytes(std::span(whole))));
  const Texture texture = Must(renderer_->OpenTexture(archive.get(), kStart, header.file_bytes));
  EXPECT_TRUE(
      renderer_.DrawUntilSharp(labels_, Renderer::Pages(texture, labels_, {0, 8, 8, 16, 16})));
  EXPECT_ERROR(renderer_->OpenTexture(archive.get(), kStart, header.file_bytes - 1), "truncated");
}

TEST_F(Textures, DamagedPagesKeepTheirAncestorsAndOneLogLineNamesTheFile) {
  for (const std::string how : {"flipped", "truncated", "rewritten"}) {
    const std::string path = dir_ / (how + ".tsr");
    const LabelledTexture labels(512, 512, how[0]);
    ASSERT_OK(labels.Write(path));
    const UniqueFd fd = Must(OpenForReading(path));
    const Texture texture = Must(renderer_->OpenTexture(fd.get(), 0, 0));
    ASSERT_TRUE(
        renderer_.DrawUntilSharp(labels, Renderer::Pages(texture, labels, {1, 0, 0, 8, 8})));
    std::string bytes = ReadFile(path);
    if (how == "flipped")
      std::ranges::for_each(bytes.begin() + 20000, bytes.end(), [](char& byte) { byte ^= 1; });
    if (how == "truncated") bytes.resize(20000);
    if (how == "rewritten" && labels_.Write(path_).ok()) bytes = ReadFile(path_);
    WriteFile(path, bytes);

    const auto view = Renderer::Pages(texture, labels, {0, 0, 8, 8, 16});
    const uint64_t failed = daemon_.status().results().at("UploadFailed");
    EXPECT_TRUE(Eventually([&] {
      EXPECT_EQ(renderer_.Draw(labels, view).coarser, view.size());
      return daemon_.status().results().at("UploadFailed") >= failed + 2 * view.size();
    }));
    const Page page{texture, 0, 0, 8};
    EXPECT_ERROR(renderer_->RequireExact({&page, 1}, kPatience), how + ".tsr");
    const std::string log = daemon_.log();
    EXPECT_THAT(log, HasSubstr(how + ".tsr"));
    EXPECT_EQ(log.find(how + ".tsr"), log.rfind(how + ".tsr"));
    ASSERT_OK(renderer_->CloseTexture(texture));
  }
}

TEST_F(Textures, WhatIsNoPageFileIsRefusedByName) {
  WriteFile(path_, "just text, and long enough");
  EXPECT_ERROR(renderer_->OpenTexture(path_), "labels.tsr: not a page file");
  EXPECT_ERROR(renderer_->OpenTexture(dir_.path()), "not a regular file");
  EXPECT_ERROR(renderer_->OpenTexture(dir_ / "absent"), "No such file");
}

}  // namespace
}  // namespace tessera::test
