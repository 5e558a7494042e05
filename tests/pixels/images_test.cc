// Client::OpenTexture() with an image, and the cache that it is baked into.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <list>

#include "tests/pixels/read_back.h"
#include "tests/support/daemon.h"
#include "tests/support/status.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;
using testing::HasSubstr;

class OpenImage : public testing::Test {
 protected:
  OpenImage() {
    setenv("XDG_CACHE_HOME", dir_.path().c_str(), 1);
    WriteFile(dir_ / "bakes", "");
    UseBaker("exec \"$baker\" \"$@\"");
  }
  ~OpenImage() override { unsetenv("XDG_CACHE_HOME"); }

  // What the processes run as tessera-bake. It notes its process number.
  void UseBaker(const std::string& script) const {
    WriteFile(dir_ / "baker", "#!/bin/sh\necho $$ >> '" + dir_ / "bakes" + "'\nbaker='" +
                                  SiblingProgram("../../bin/tessera-bake") + "'\n" + script + "\n");
    fs::permissions(dir_ / "baker", fs::perms::owner_all);
  }
  int bakes() const { return std::ranges::count(ReadFile(dir_ / "bakes"), '\n'); }

  Strings Environment(Strings more = {}) const {
    more.push_back("TESSERA_DIR=" + daemon_.address().dir);
    more.push_back("TESSERA_BAKE=" + dir_ / "baker");
    return more;
  }
  Outcome Open(const std::string& path, Strings environment = {}) const {
    return RunProgram({PixelsClient(), "open", path}, Environment(std::move(environment)));
  }

  std::string Save(const std::string& name, const Noise& image) const {
    WriteFile(dir_ / name, image.Tga());
    return dir_ / name;
  }

  std::vector<fs::path> Cached() const {
    return {fs::directory_iterator(dir_ / "tessera"), fs::directory_iterator()};
  }

  TempDir dir_;
  Daemon daemon_{{"--budget=32M"}};
};

// Grey, which BC7 holds well.
Noise Grey(uint32_t seed) { return {200, 150, 1, seed}; }

TEST_F(OpenImage, ShowsItAndBakesItAgainOnlyWhenItChanges) {
  Renderer renderer(daemon_.address());
  const std::string path = Save("-a photo.tga", Grey(1));
  const Texture first = Must(renderer->OpenTexture(path));
  EXPECT_LE(ErrorOfRows(renderer, first, Grey(1), true, 0, 150), 16);
  EXPECT_EQ(Open(path).out, "200 x 150\n");
  EXPECT_EQ(bakes(), 0);

  const fs::file_time_type modified = fs::last_write_time(path);
  fs::last_write_time(Save("-a photo.tga", Grey(2)), modified);
  EXPECT_LE(ErrorOfRows(renderer, Must(renderer->OpenTexture(path)), Grey(2), true, 0, 150), 16);
  EXPECT_LE(ErrorOfRows(renderer, first, Grey(1), true, 0, 150), 16);
  EXPECT_EQ(renderer.errors(), "");
}

TEST_F(OpenImage, ManyProcessesCauseOneBake) {
  UseBaker("sleep 0.5; exec \"$baker\" \"$@\"");
  const std::string path = Save("photo.tga", Grey(1));
  std::list<Program> clients;
  for (int i = 0; i < 8; ++i)
    clients.emplace_back(Strings{PixelsClient(), "open", path}, Environment());
  for (Program& client : clients) EXPECT_EQ(client.Finish().out, "200 x 150\n") << client.err();
  EXPECT_EQ(bakes(), 1);
  EXPECT_EQ(Cached().size(), 1);
}

TEST_F(OpenImage, AUdimSetIsBakedAgainWhenItGainsATile) {
  const auto client = Must(Client::Connect({.daemon = daemon_.address()}));
  for (const size_t count : {1, 2}) {
    Save("set.100" + std::to_string(count) + ".tga", Noise(8, 8, 3));
    const Texture set = Must(client->OpenTexture(dir_ / "set.<UDIM>.tga"));
    EXPECT_EQ(Must(client->Describe(set)).tiles.size(), count);
  }
}

TEST_F(OpenImage, AFailingBakerIsNamedAndLeavesNothing) {
  const std::string path = Save("photo.tga", Grey(1));
  WriteFile(dir_ / "text.jpg", "This is no image, whatever its name says.");
  EXPECT_THAT(Open(dir_ / "text.jpg").err, HasSubstr("text.jpg: not a PNG"));
  EXPECT_THAT(Open(dir_ / "absent.jpg").err, HasSubstr("absent.jpg: No such file"));
  EXPECT_THAT(Open(path, {"TESSERA_CACHE_SIZE=lots"}).err, HasSubstr("'lots' is not a size"));
  EXPECT_THAT(Open(path, {"TESSERA_BAKE_TIMEOUT=1m"}).err, HasSubstr("not a number of seconds"));
  for (const auto& [script, cause] :
       {std::pair{"echo no library >&2; exit 127", "failed with exit code 127: no library"},
        {"kill -9 $$", "was killed by signal 9"},
        {"true", "wrote no page file"},
        {"\"$baker\" \"$@\" && echo >> \"$4\"", "changed while it was being baked"}}) {
    UseBaker(script);
    EXPECT_THAT(Open(path).err, HasSubstr(cause));
  }
  fs::remove(dir_ / "baker");
  EXPECT_THAT(Open(path).err, HasSubstr("an image needs tessera-bake"));
  EXPECT_THAT(Cached(), testing::IsEmpty());
}

TEST_F(OpenImage, AHungBakerIsEndedAndAKilledAskerHoldsUpNobody) {
  UseBaker("exec sleep 600");
  const std::string path = Save("photo.tga", Grey(1));
  EXPECT_THAT(Open(path, {"TESSERA_BAKE_TIMEOUT=1"}).err, HasSubstr("tessera-bake was stopped"));
  EXPECT_FALSE(fs::exists("/proc/" + std::to_string(std::stoi(ReadFile(dir_ / "bakes")))));

  Program stuck({PixelsClient(), "open", path}, Environment());
  ASSERT_TRUE(Eventually([&] { return bakes() == 2; }));
  EXPECT_THAT(Open(path, {"TESSERA_BAKE_TIMEOUT=1"}).err, HasSubstr("another process"));
  stuck.process().Signal(SIGKILL);
  stuck.Finish();
  UseBaker("exec \"$baker\" \"$@\"");
  EXPECT_EQ(Open(path).out, "200 x 150\n");
}

TEST_F(OpenImage, AHostMayIgnoreItsChildren) {
  const std::string path = Save("photo.tga", Grey(1));
  const Outcome outcome =
      RunProgram({"env", "--ignore-signal=CHLD", PixelsClient(), "open", path}, Environment());
  EXPECT_EQ(outcome.out, "200 x 150\n") << outcome.err;
}

TEST_F(OpenImage, ADamagedPageFileIsReportedButOneInTheCacheIsReplaced) {
  const std::string path = Save("photo.tga", Grey(1));
  ASSERT_EQ(Open(path).err, "");
  const std::string whole = ReadFile(Cached()[0]);
  WriteFile(dir_ / "cut.pages", whole.substr(0, whole.size() / 2));
  EXPECT_THAT(Open(dir_ / "cut.pages").err, HasSubstr("cut.pages: the file is truncated"));
  WriteFile(dir_ / "zeros.tsr", std::string(100, '\0'));
  EXPECT_THAT(Open(dir_ / "zeros.tsr").err, HasSubstr("zeros.tsr: not a page file"));
  EXPECT_EQ(bakes(), 1);

  fs::resize_file(Cached()[0], 0);
  EXPECT_EQ(Open(path).out, "200 x 150\n");
  EXPECT_TRUE(ReadFile(Cached()[0]) == whole);
}

TEST_F(OpenImage, TheLeastRecentlyUsedGoAtTheLimit) {
  const auto image = [&](uint32_t seed) { return Save("photo.tga", Noise(256, 256, 3, seed)); };
  ASSERT_EQ(Open(image(1)).err, "");
  const Strings room_for_two = {"TESSERA_CACHE_SIZE=" +
                                std::to_string(fs::file_size(Cached()[0]) * 5 / 2)};
  WriteFile(dir_ / "tessera/notes.txt", "Not the cache's.");
  for (const uint32_t seed : {2, 1, 3, 1, 3}) ASSERT_EQ(Open(image(seed), room_for_two).err, "");
  EXPECT_EQ(bakes(), 3);
  EXPECT_EQ(Cached().size(), 3);
  EXPECT_TRUE(fs::exists(dir_ / "tessera/notes.txt"));
}

TEST_F(OpenImage, AnOpenFileStaysWhateverTheLimit) {
  Renderer renderer(daemon_.address());
  const Texture texture = Must(renderer->OpenTexture(Save("kept.tga", Grey(1))));
  ASSERT_OK(renderer->Sync(std::chrono::seconds(60)));
  const fs::path kept = Cached()[0];
  uint32_t seed = 1;
  const auto survives_a_trim = [&] {
    EXPECT_EQ(Open(Save("other.tga", Grey(++seed)), {"TESSERA_CACHE_SIZE=0"}).err, "");
    return fs::exists(kept);
  };
  EXPECT_TRUE(survives_a_trim());

  // The library opens the file anew for the next daemon.
  daemon_.Kill();
  daemon_.Restart();
  ASSERT_TRUE(Eventually([&] { return renderer->stats().sessions == 2; }));
  EXPECT_LE(ErrorOfRows(renderer, texture, Grey(1), true, 0, 150), 16);

  ASSERT_OK(renderer->CloseTexture(texture));
  EXPECT_TRUE(Eventually([&] { return !survives_a_trim(); }));
}

}  // namespace
}  // namespace tessera::test
