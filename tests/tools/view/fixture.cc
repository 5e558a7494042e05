#include "tests/tools/view/fixture.h"

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <stdexcept>

namespace tessera::test {

Picture Picture::Paint(int width, int height, const std::function<Rgba(int, int)>& color_at) {
  Picture picture{width, height};
  for (int i = 0; i < width * height; ++i) picture.pixels.push_back(color_at(i % width, i / width));
  return picture;
}

Picture Picture::Filled(int width, int height, Rgba color) {
  return {width, height, std::vector(width * height, color)};
}

Picture Picture::Noise(int width, int height, uint32_t seed) {
  std::mt19937 random(seed);
  const auto byte = [&random] { return static_cast<uint8_t>(random()); };
  return Paint(width, height, [&](int, int) { return Rgba{byte(), byte(), byte(), 255}; });
}

Picture Picture::Load(const std::string& path) {
  Picture picture;
  stbi_uc* bytes = stbi_load(path.c_str(), &picture.width, &picture.height, nullptr, sizeof(Rgba));
  if (bytes == nullptr) return {};
  picture.pixels.resize(picture.width * picture.height);
  std::memcpy(picture.pixels.data(), bytes, picture.pixels.size() * sizeof(Rgba));
  stbi_image_free(bytes);
  return picture;
}

void Picture::SavePng(const std::string& path) const {
  ASSERT_NE(stbi_write_png(path.c_str(), width, height, sizeof(Rgba), pixels.data(), 0), 0);
}

int Distance(Rgba a, Rgba b) {
  int most = 0;
  for (size_t channel = 0; channel < a.size(); ++channel)
    most = std::max(most, std::abs(a[channel] - b[channel]));
  return most;
}

int Picture::DistanceTo(const Picture& other) const {
  if (width != other.width || height != other.height) return 256;
  int most = 0;
  for (size_t i = 0; i < pixels.size(); ++i)
    most = std::max(most, Distance(pixels[i], other.pixels[i]));
  return most;
}

uint64_t Field(const Outcome& outcome, const std::string& name) {
  const std::string key = '"' + name + "\":";
  const size_t at = outcome.out.find(key);
  if (at == std::string::npos)
    throw std::runtime_error("no " + key + " in: " + outcome.out + outcome.err);
  return std::stoull(outcome.out.substr(at + key.size()));
}

ViewTest::Arguments ViewTest::Environment() const {
  // Mesa takes seconds to compile the viewer's shaders, so the tests share its cache.
  return {"TESSERA_VALIDATE=1", "TESSERA_DIR=" + dir_ / "run", "XDG_CACHE_HOME=" + dir_ / "cache",
          "MESA_SHADER_CACHE_DIR=" TESSERA_SHADER_CACHE};
}

ViewTest::Arguments ViewTest::Command(Arguments arguments) {
  arguments.insert(arguments.begin(), {"tessera-view", "--headless", "--json"});
  return arguments;
}

Outcome ViewTest::View(const Arguments& arguments) const {
  return RunProgram(Command(arguments), Environment());
}

Picture ViewTest::Screenshot(Arguments arguments) const {
  arguments.insert(arguments.end(), {"--frames", "1", "--screenshot", dir_ / "screenshot.png"});
  const Outcome outcome = View(arguments);
  if (outcome.exit_code != 0) throw std::runtime_error(outcome.out + outcome.err);
  return Picture::Load(dir_ / "screenshot.png");
}

std::string ViewTest::Bake(Arguments arguments) const {
  arguments.insert(arguments.begin(), {"tessera-bake", "-o", dir_ / "baked.tsr"});
  const Outcome outcome = RunProgram(arguments);
  if (outcome.exit_code != 0) throw std::runtime_error(outcome.err);
  return dir_ / "baked.tsr";
}

}  // namespace tessera::test
