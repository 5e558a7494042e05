// A client process: pixels-client open PATH [stay], or pixels-client noise SEED [stay].
//
// It opens that file, or makes a texture of 512 x 512 noise, waits until all of mip 0 is resident,
// and prints its size. Then it ends, or stays until it is killed.
#include <unistd.h>

#include <cstdio>
#include <string>

#include "common/base/status.h"
#include "tessera/tessera.h"
#include "tests/pixels/noise.h"

namespace tessera {
namespace {

Status Run(const std::string& what, const std::string& argument, bool stay) {
  ASSIGN_OR_RETURN(const auto client, Client::Connect({.without_daemon = WithoutDaemon::kFail}));
  ASSIGN_OR_RETURN(const Texture texture,
                   what == "open" ? client->OpenTexture(argument)
                                  : client->CreateTexture(
                                        test::Noise(512, 512, 3, std::stoi(argument)).pixels()));
  ASSIGN_OR_RETURN(const TextureInfo info, client->Describe(texture));
  for (uint32_t y = 0; y * info.desc.page_size < info.desc.height; ++y) {
    std::vector<Page> row;
    for (uint32_t x = 0; x * info.desc.page_size < info.desc.width; ++x)
      row.push_back({texture, 0, x, y});
    RETURN_IF_ERROR(client->RequireExact(row, std::chrono::seconds(60)));
  }
  std::printf("%u x %u\n", info.desc.width, info.desc.height);
  std::fflush(stdout);
  if (stay) pause();
  return OkStatus();
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const tessera::Status status = tessera::Run(argv[1], argv[2], argc > 3);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
