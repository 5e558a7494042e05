// A client process for tests to freeze and kill: puppet DIR FILE ROWS [OWNER].
//
// It draws ROWS rows of the labelled 1024 x 1024 texture FILE until they are sharp, records one
// more frame, prints "recorded" and stops itself. Continued, it submits that frame, prints how it
// came out, and draws other pages until they are sharp.
#include <csignal>
#include <cstdio>

#include "tests/support/renderer.h"

int main(int argc, char** argv) try {
  namespace test = tessera::test;
  if (argc < 4) return 2;
  const test::LabelledTexture labels(1024, 1024);
  test::Renderer renderer({argv[1], argc > 4 ? std::optional(std::stoi(argv[4])) : std::nullopt},
                          {.label = "puppet"});
  const tessera::Texture texture = test::Must(renderer->OpenTexture(argv[2]));
  const auto view = test::Renderer::Pages(texture, labels,
                                          {0, 0, 0, 16, static_cast<uint32_t>(std::stoi(argv[3]))});
  if (!renderer.DrawUntilSharp(labels, view) ||
      !renderer.probe().Record(view, tessera::Feedback::kStream).ok())
    return 1;
  std::puts("recorded");
  std::fflush(stdout);
  std::raise(SIGSTOP);

  if (!renderer.probe().Submit().ok()) return 1;
  const test::Renderer::Seen seen =
      test::Renderer::Judge(labels, view, test::Must(renderer.probe().Read()));
  std::printf("exact %u, fallback %u, wrong %u\n", seen.exact, seen.fallback, seen.wrong);
  std::fflush(stdout);
  return renderer.DrawUntilSharp(labels,
                                 test::Renderer::Pages(texture, labels, {0, 12, 0, 20, 8})) &&
                 tessera::Instance::ValidationStatus().ok()
             ? 0
             : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
