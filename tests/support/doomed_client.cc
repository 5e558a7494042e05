// A client that is killed after so many steps: doomed-client DIR FILE STEPS.
#include <csignal>
#include <cstdio>

#include "tests/support/must.h"
#include "tests/support/raw_client.h"

int main(int argc, char** argv) try {
  namespace v1 = tessera::v1;
  if (argc != 4) return 2;
  int steps = std::stoi(argv[3]);
  const auto step = [&steps] {
    if (steps-- == 0) std::raise(SIGKILL);
  };
  tessera::test::RawClient client(argv[1]);
  const auto fetch = [&client](const v1::SideMessage& request) {
    tessera::test::Must(client.side().Send(request));
    return tessera::test::Must(client.side().Receive(tessera::test::kPatience));
  };
  step();  // In the handshake.
  client.Hello(client.greeting().token());
  client.OpenFile(argv[2]);
  step();
  client.ChangeView(1, 200, true);
  step();  // With reads under way.
  v1::SideMessage request;
  request.set_request_atlas(client
                                .ReadUntil([](const v1::DaemonMessage& message) {
                                  return message.batch().mapped_size() > 10;
                                })
                                .batch()
                                .slots(0) >>
                            22);
  const auto atlas = fetch(request);
  step();  // With an import.
  client.ChangeView(1, 200, false);
  client.ReadUntil(
      [](const v1::DaemonMessage& message) { return message.batch().needs_acknowledgement(); });
  step();  // With slots that it has not acknowledged.
  client.Send(tessera::test::kCreateTexture);
  client.ReadUntil([](const v1::DaemonMessage& message) {
    return !message.notices().empty() && message.notices().rbegin()->has_produce();
  });
  request.set_request_staging(true);
  const auto staging = fetch(request);
  step();  // With pages to produce.
  return 3;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
