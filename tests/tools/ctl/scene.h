#ifndef TESSERA_TESTS_TOOLS_CTL_SCENE_H_
#define TESSERA_TESTS_TOOLS_CTL_SCENE_H_

#include <memory>
#include <string>
#include <vector>

#include "tests/support/daemon.h"
#include "tests/support/renderer.h"
#include "tests/support/status.h"

namespace tessera::test {

// A daemon, and a page file of 16 x 16 pages for clients without a device to ask for.
class Scene {
 public:
  static constexpr uint64_t kSlotBytes = 6400;
  static constexpr uint32_t kTailPages = 5;

  struct Viewer {
    std::unique_ptr<Client> client;
    Texture texture;

    std::vector<Page> Pages(PageRect rect) const {
      std::vector<Page> pages;
      for (uint32_t y = rect.y0; y < rect.y1; ++y) {
        for (uint32_t x = rect.x0; x < rect.x1; ++x) pages.push_back({texture, rect.mip, x, y});
      }
      return pages;
    }
    // Only asks.
    void Request(PageRect rect) const {
      EXPECT_OK(client->Request(Pages(rect)));
      EXPECT_OK(client->Sync(kPatience));
    }
    // Waits for these pages, and lets go of those shown before.
    void Show(PageRect rect) const { EXPECT_OK(client->RequireExact(Pages(rect), kPatience)); }
  };

  explicit Scene(const std::string& budget = "16M", const std::string& file = "labels.tsr")
      : path(dir / file), daemon({"--budget", budget, "--lease=0.2"}) {
    EXPECT_OK(labels.Write(path));
  }

  Viewer Connect(const std::string& label) const {
    return {Must(Client::Connect({.label = label, .daemon = daemon.address()}))};
  }
  // Has the file open, with its tail mapped.
  Viewer View(const std::string& label) const {
    Viewer viewer = Connect(label);
    viewer.texture = Must(viewer.client->OpenTexture(path));
    EXPECT_TRUE(Eventually([&] { return viewer.client->stats().mapped_pages == kTailPages; }));
    return viewer;
  }

  std::vector<std::string> CtlArguments(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"tessera-ctl", "--dir", daemon.address().dir});
    return arguments;
  }
  Outcome Ctl(const std::vector<std::string>& arguments) const {
    return RunProgram(CtlArguments(arguments));
  }

  const TempDir dir;
  const std::string path;
  const LabelledTexture labels{512, 512};
  Daemon daemon;
};

// Of 128 bytes a page, so that a test can afford very many.
inline TextureDesc TinyPages(uint32_t pages_across) {
  return {.width = 16 * pages_across,
          .height = 16 * pages_across,
          .mips = 1,
          .page_size = 16,
          .border = 0,
          .layers = {{Format::kBc1}}};
}

inline bool ProduceAnything(const PageToFill& /*page*/) { return true; }

}  // namespace tessera::test

#endif  // TESSERA_TESTS_TOOLS_CTL_SCENE_H_
