// The choice of atlases for too few texture units, against a model of the GPU's table.
#include "client/opengl/texture_units.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "client/core/page_table.h"

namespace tessera::test {
namespace {

constexpr uint32_t kUnits = 6;
constexpr uint32_t kAtlases = 10;
constexpr uint32_t kMips = 4;
constexpr uint32_t kLayers = 6;

// As shaders look a page up.
bool Finds(const std::vector<Cell>& table, uint32_t capacity, ShaderPage page) {
  const auto low = static_cast<uint32_t>(page.bits());
  const auto high = static_cast<uint32_t>(page.bits() >> 32);
  for (uint32_t at = tessera_hash(low, high); table[at % capacity][1] != 0; ++at) {
    if (table[at % capacity][0] == low && table[at % capacity][1] == high) return true;
  }
  return false;
}

TEST(TextureUnits, ShadersFindJustThePagesWhoseLayersAllHaveUnits) {
  std::mt19937 random(1);
  const auto imports = std::make_shared<Imports>();
  imports->atlases.resize(kAtlases, {std::make_shared<Import>()});
  TextureUnits units(kUnits);
  PageTable table;
  std::set<ShaderPage> pages;
  CellChanges changes;
  std::vector<Cell> on_gpu;
  uint32_t hidden = 0;
  for (uint32_t frame = 0; frame < 200; ++frame) {
    // The table grows, and is then emptied again.
    for (int change = 0; change < 20; ++change) {
      if (frame >= 100 && !pages.empty()) table.Erase(pages.extract(pages.begin()).value(), {});
      if (frame >= 100) continue;
      PageTable::Entry entry{
          ShaderPage(TextureIndex{1}, random() % kMips, random() % 32, random() % 32)};
      entry.layer_count = kLayers;
      // The coarsest mip lies in the last two atlases.
      for (uint32_t& layer : std::span(entry.layers).first(kLayers))
        layer = (kAtlases - 1 - random() % (entry.page.mip() == kMips - 1 ? 2 : kAtlases)) << 22;
      table.Set(entry);
      pages.insert(entry.page);
    }
    changes.Clear();
    changes.Absorb(table.changes());
    const uint32_t record = TESSERA_FIRST_TEXTURE_CELL + TESSERA_CELLS_PER_TEXTURE;
    const std::array<CellWrite, 2> records = {
        {{0, {table.capacity() - 1}}, {record, {0, 0, kMips | kLayers << TESSERA_SHAPE_LAYERS}}}};
    if (changes.reset()) on_gpu.assign(changes.size(), {});
    std::set<uint32_t> written;
    for (const CellWrite& write : units.Apply({.records = {record + 1, frame == 0},
                                               .table = {changes.size(), changes.reset()},
                                               .writes = {records, {}, changes.writes()},
                                               .imports = imports})) {
      ASSERT_TRUE(written.insert(write.target).second);
      on_gpu[write.target % (1U << TESSERA_TARGET_SHIFT)] = write.value;
    }

    ASSERT_LE(units.atlases().size(), kUnits);
    for (const ShaderPage page : pages) {
      const PageTable::Entry entry = table.Find(page).value_or(PageTable::Entry());
      const bool reachable =
          std::ranges::all_of(std::span(entry.layers).first(kLayers), [&](uint32_t layer) {
            return std::ranges::count(units.atlases(), PageTable::AtlasOfLayer(layer)) > 0;
          });
      ASSERT_EQ(Finds(on_gpu, table.capacity(), page), reachable) << frame;
      ASSERT_TRUE(reachable || (page.mip() < kMips - 1 && units.left_out() > 0));
      hidden += reachable ? 0 : 1;
    }
  }
  EXPECT_GT(hidden, 0U);
  EXPECT_EQ(units.left_out(), 0U);
}

}  // namespace
}  // namespace tessera::test
