#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/tools/view/fixture.h"

namespace tessera::test {
namespace {

using Edits = std::vector<std::pair<std::string, std::string>>;

constexpr Rgba kRed = {200, 30, 30, 255};
constexpr Rgba kBlue = {30, 30, 200, 255};

// Node 0 is a square that faces +z, with image 0. Node 1 is a larger one behind it, with image 1.
constexpr char kModel[] = R"({
  "asset": {"version": "2.0"},
  "scenes": [{"nodes": [0]}],
  "nodes": [{"mesh": 0}, {"mesh": 1, "translation": [0, 0, -0.05], "scale": [1.2, 1.2, 1]}],
  "meshes": [
    {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0}]},
    {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "mode": 5, "material": 1}]}],
  "materials": [
    {"name": "front", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0}},
    {"pbrMetallicRoughness": {"baseColorTexture": {"index": 1}}, "extensions": {"KHR_materials_unlit": {}}}],
  "textures": [{"source": 0}, {"source": 1}],
  "images": [{"uri": "the%20front.png"}, {"uri": "other.png"}],
  "accessors": [
    {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
    {"bufferView": 0, "byteOffset": 12, "componentType": 5126, "count": 4, "type": "VEC2"},
    {"bufferView": 1, "componentType": 5121, "count": 6, "type": "SCALAR"}],
  "bufferViews": [{"buffer": 0, "byteLength": 80, "byteStride": 20}, {"buffer": 0, "byteOffset": 80, "byteLength": 6}],
  "buffers": [{"uri": "mesh.bin", "byteLength": 88}]
})";

template <typename Number>
std::string BytesOf(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

std::string Mesh() {
  return BytesOf<float>({-1, 1, 0, 0, 0, -1, -1, 0, 0, 1, 1, 1, 0, 1, 0, 1, -1, 0, 1, 1}) +
         BytesOf<uint8_t>({0, 1, 2, 2, 1, 3, 0, 0});
}

std::pair<std::string, std::string> InFrontMaterial(const std::string& members) {
  return {R"("name": "front")", members + R"(, "name": "front")"};
}
Edits BothSquares(const std::string& alpha_mode) {
  return {{R"("nodes": [0])", R"("nodes": [0, 1])"},
          InFrontMaterial(R"("extensions": {"KHR_materials_unlit": {}}, "alphaMode": ")" +
                          alpha_mode + '"')};
}

class GltfTest : public ViewTest {
 protected:
  void SetUp() override {
    WriteFile(dir_ / "mesh.bin", Mesh());
    Picture::Paint(300, 300, [](int, int y) { return y < 150 ? kRed : kBlue; }).SavePng(front_);
    Picture::Filled(300, 300, kBlue).SavePng(other_);
  }

  std::string Write(const Edits& edits) const {
    WriteFile(dir_ / "model.gltf", absl::StrReplaceAll(kModel, edits));
    return dir_ / "model.gltf";
  }
  Picture Show(const std::string& model) const {
    return Screenshot({model, "--size", "64x64", "--verify"});
  }

  std::string front_ = dir_ / "the front.png";
  std::string other_ = dir_ / "other.png";
};

TEST_F(GltfTest, AGltfAndAGlbShowTheSameLitTextureTheRightWayUp) {
  const Picture shown = Show(Write({}));
  EXPECT_GT(shown.At(32, 22)[0], 2 * shown.At(32, 22)[2]);
  EXPECT_GT(shown.At(32, 42)[2], 2 * shown.At(32, 42)[0]);

  std::string binary = Mesh() + ReadFile(front_);
  std::string json = absl::StrReplaceAll(
      kModel,
      Edits{{R"("uri": "mesh.bin", "byteLength": 88)",
             absl::StrCat(R"("byteLength": )", binary.size())},
            {R"("uri": "the%20front.png")", R"("bufferView": 2, "mimeType": "image/png")"},
            {"other.png", "data:image/png;base64," + absl::Base64Escape(ReadFile(other_))},
            {R"("byteLength": 6})",
             absl::StrCat(R"("byteLength": 6}, {"buffer": 0, "byteOffset": 88, "byteLength": )",
                          binary.size() - 88, "}")}});
  json.append(-json.size() % 4, ' ');
  binary.append(-binary.size() % 4, '\0');
  const auto word = [](size_t value) { return BytesOf<uint32_t>({static_cast<uint32_t>(value)}); };
  WriteFile(dir_ / "model.glb",
            absl::StrCat("glTF", word(2), word(28 + json.size() + binary.size()), word(json.size()),
                         "JSON", json, word(binary.size()), std::string("BIN\0", 4), binary));
  std::filesystem::remove(front_);
  EXPECT_EQ(Show(dir_ / "model.glb").DistanceTo(shown), 0);
}

TEST_F(GltfTest, ANormalThatLeansUpTheImageCatchesMoreOfTheSunAndSharesItsPageFile) {
  Picture::Filled(300, 300, {180, 180, 180, 255}).SavePng(front_);
  Picture::Paint(300, 300, [](int x, int) {
    return x < 150 ? Rgba{128, 204, 229, 255} : Rgba{128, 51, 229, 255};
  }).SavePng(other_);
  const Picture shown = Show(Write({InFrontMaterial(R"("normalTexture": {"index": 1})")}));
  EXPECT_GT(shown.At(24, 32)[0], shown.At(40, 32)[0] + 40);
  const auto is_page_file = [](const auto& entry) { return entry.path().extension() == ".tsr"; };
  EXPECT_EQ(std::ranges::count_if(std::filesystem::directory_iterator(dir_ / "cache/tessera"),
                                  is_page_file),
            1);
}

TEST_F(GltfTest, WhatIsBehindGlassOrAHoleGetsItsPagesToo) {
  Picture::Paint(300, 300, [](int, int y) {
    return Rgba{200, 30, 30, static_cast<uint8_t>(y < 150 ? 255 : 100)};
  }).SavePng(front_);
  const auto pages = [this](const char* alpha_mode) {
    const Outcome outcome =
        View({Write(BothSquares(alpha_mode)), "--size", "64x64", "--frames", "1", "--exact",
              "--verify", "--bias", "-8", "--screenshot", dir_ / alpha_mode + ".png"});
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return Field(outcome, "mapped_pages");
  };
  const uint64_t behind_a_wall = pages("OPAQUE");
  EXPECT_GT(pages("MASK"), behind_a_wall);
  EXPECT_GT(pages("BLEND"), behind_a_wall);
  EXPECT_LE(Distance(Picture::Load(dir_ / "OPAQUE.png").At(32, 40), kRed), 3);
  EXPECT_LE(Distance(Picture::Load(dir_ / "MASK.png").At(32, 40), kBlue), 3);
  EXPECT_LE(Distance(Picture::Load(dir_ / "MASK.png").At(32, 24), kRed), 3);
  EXPECT_LE(Distance(Picture::Load(dir_ / "BLEND.png").At(32, 40), {133, 30, 161, 255}), 4);
}

TEST_F(GltfTest, ATextureTransformMovesTheImage) {
  const Picture shown = Show(
      Write({{R"({"index": 0})",
              R"({"index": 0, "extensions": {"KHR_texture_transform": {"offset": [0, 0.5]}}})"}}));
  EXPECT_GT(shown.At(32, 42)[0], 2 * shown.At(32, 42)[2]);
}

TEST_F(GltfTest, ABrokenModelGetsOneLineThatNamesTheCause) {
  const std::vector<std::array<std::string, 3>> cases = {
      {R"("count": 4, "type": "VEC3")", R"("count": 5, "type": "VEC3")", "outside its buffer"},
      {R"("count": 4, "type": "VEC3")", R"("count": 3, "type": "VEC3")", "names a vertex"},
      {R"({"mesh": 0})", R"({"mesh": 0, "children": [0]})", "its own ancestor"},
      {R"({"mesh": 0})", R"({"mesh": 7})", "no mesh 7"},
      {R"({"mesh": 0})", R"({"name": "empty"})", "no triangles"},
      {"the%20front.png", "absent.png", "absent.png"},
      {"the%20front.png", "mesh.bin", "neither PNG nor JPEG"},
      {"mesh.bin", "absent.bin", "absent.bin"},
      {R"("scenes")", R"("extensionsRequired": ["KHR_draco_mesh_compression"], "scenes")",
       "KHR_draco_mesh_compression"},
      {R"("scenes")", "scenes", "parse error"}};
  for (const auto& [from, to, cause] : cases) {
    const Outcome outcome = View({Write({{from, to}})});
    EXPECT_EQ(outcome.exit_code, 1) << cause;
    EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
}

}  // namespace
}  // namespace tessera::test
