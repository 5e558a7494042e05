// Publishes a procedural terrain of 1,048,576 x 1,048,576 texels as "terrain", until it is stopped.
// It has no Vulkan device, and computes only the pages that some renderer looks at.
#include <tessera/tessera.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>

namespace {

constexpr uint32_t kSize = 1 << 20;

// From -0.5 to 0.5.
double Lattice(uint32_t x, uint32_t y, uint32_t cells) {
  uint32_t bits = (x % cells) * 73856093U ^ (y % cells) * 19349663U ^ cells * 83492791U;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 16) * 0x45d9f3bU;
  return bits / 0x1p32 - 0.5;
}

// Value noise that repeats like the texture. A mip leaves out the octaves that it cannot show.
double Height(double u, double v, uint32_t mip_size) {
  const auto ease = [](double t) { return t * t * (3 - 2 * t); };
  double height = 0;
  double amplitude = 1;
  for (uint32_t cells = 4; cells * 2 <= mip_size; cells *= 2, amplitude *= 0.55) {
    const double x = (u - std::floor(u)) * cells;
    const double y = (v - std::floor(v)) * cells;
    const auto left = static_cast<uint32_t>(x);
    const auto top = static_cast<uint32_t>(y);
    const auto along = [&](uint32_t row) {
      return std::lerp(Lattice(left, row, cells), Lattice(left + 1, row, cells), ease(x - left));
    };
    height += amplitude * std::lerp(along(top), along(top + 1), ease(y - top));
  }
  return height;
}

std::array<uint8_t, 4> Color(double height) {
  constexpr std::array<std::array<double, 3>, 7> kSeaToSnow = {{{12, 36, 84},
                                                                {24, 70, 130},
                                                                {60, 130, 170},
                                                                {196, 186, 134},
                                                                {70, 126, 58},
                                                                {112, 98, 80},
                                                                {244, 244, 248}}};
  const double place = std::clamp(3 + height * 5, 0.0, 5.999);
  const auto band = static_cast<size_t>(place);
  std::array<uint8_t, 4> color = {0, 0, 0, 255};
  for (size_t channel = 0; channel < 3; ++channel) {
    color[channel] = static_cast<uint8_t>(
        std::lerp(kSeaToSnow[band][channel], kSeaToSnow[band + 1][channel], place - band));
  }
  return color;
}

bool FillPage(const tessera::PageToFill& fill) {
  for (uint32_t j = 0; j < fill.edge; ++j) {
    for (uint32_t i = 0; i < fill.edge; ++i) {
      const double u = (fill.left + 0.5 + i) / fill.mip_width;
      const double v = (fill.top + 0.5 + j) / fill.mip_height;
      const std::array<uint8_t, 4> color = Color(Height(u, v, fill.mip_width));
      std::memcpy(&fill.layers[0][(j * fill.edge + i) * color.size()], color.data(), color.size());
    }
  }
  return true;
}

int Fail(const tessera::Status& status) {
  std::fprintf(stderr, "terrain: %s\n", status.message().c_str());
  return 1;
}

}  // namespace

int main() {
  // Before the library starts its threads, which inherit the mask.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  sigprocmask(SIG_BLOCK, &stop, nullptr);

  auto client = tessera::Client::Connect({.without_daemon = tessera::WithoutDaemon::kStartOne});
  if (!client.ok()) return Fail(client.status());
  const auto terrain = (*client)->CreateTexture(
      {.width = kSize, .height = kSize, .layers = {{.format = tessera::Format::kRgba8Srgb}}},
      FillPage, {.name = "terrain"});
  if (!terrain.ok()) return Fail(terrain.status());
  // Fails if another process produces it already.
  if (const tessera::Status status = (*client)->Sync(std::chrono::seconds(60)); !status.ok())
    return Fail(status);
  std::puts("published as \"terrain\"; try: c_renderer --name terrain terrain.ppm");
  std::fflush(stdout);

  int signal = 0;
  sigwait(&stop, &signal);
  return 0;
}
