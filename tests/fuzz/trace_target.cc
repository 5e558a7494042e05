// Traces: whatever parses must keep what Trace promises, and survive being written and read again.
#include <algorithm>
#include <set>
#include <string_view>

#include "common/format/trace.h"
#include "common/format/trace_writer.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"
#include "tests/support/must.h"

namespace tessera::fuzz {
namespace {

void CheckPromises(const Trace& trace) {
  Require(std::ranges::is_sorted(trace.steps, {}, &TraceStep::frame), "frames never go back");
  std::vector<std::set<PageKey>> views;
  for (const TraceStep& step : trace.steps) {
    if (step.client == views.size()) views.emplace_back();
    Require(step.client < views.size(), "clients are numbered as they appear");
    for (const auto& [page, enters] : step.events) {
      Require(
          page.texture() < trace.textures.size() && trace.textures[page.texture()].Contains(page),
          "every page exists");
      Require(enters ? views[step.client].insert(page).second : views[step.client].erase(page) == 1,
              "a page enters only a view that lacks it, and leaves only one that has it");
    }
  }
  Require(trace.client_count == views.size(), "the clients are counted");
}

// Returns the file's path.
std::string Write(const Trace& trace, const std::string& name) {
  static const test::TempDir kFolder;
  TraceWriter writer = test::Must(TraceWriter::Create(kFolder / name));
  for (const TextureLayout& layout : trace.textures) writer.Declare(layout);
  for (const TraceStep& step : trace.steps) writer.Write(step);
  RequireOk(writer.Finish());
  return kFolder / name;
}

bool Run(Bytes input) {
  const Result<Trace> trace =
      ParseTrace({reinterpret_cast<const char*>(input.data()), input.size()});
  if (!trace.ok()) return false;
  CheckPromises(*trace);
  // A file waits for the disk, which would take nearly all of the time.
  if (input.size() % 32 != 0) return true;
  const Trace again = test::Must(ReadTrace(Write(*trace, "again.gz")));
  Require(
      again.steps == trace->steps && std::ranges::equal(again.textures, trace->textures, {},
                                                        &TextureLayout::desc, &TextureLayout::desc),
      "a trace that is written reads the same");
  return true;
}

std::vector<std::string> Seeds() {
  const Trace trace{
      .textures = {test::Must(
                       TextureLayout::Create({.width = 4096, .height = 300, .layers = {{}}})),
                   test::Must(TextureLayout::Create({.width = 999,
                                                     .height = 999,
                                                     .mips = 3,
                                                     .page_size = 64,
                                                     .border = 8,
                                                     .layers = {{Format::kBc7}, {Format::kBc5}}}))},
      .steps = {{0, 0, {{{0, 0, 31, 2}, true}, {{1, 2, 3, 3}, true}}},
                {0, 1, {{{0, 0, 31, 2}, true}}},
                {7, 0, {{{1, 2, 3, 3}, false}}}}};
  std::vector<std::string> seeds = {
      test::ReadFile(Write(trace, "seed")),
      "\xef\xbb\xbf# No textures.\r\n0 5 +0/1/2\t+3/0/0\r\n1 9\r1 5 -0/1/2\n"};
  for (std::string& seed : seeds) seed.resize((seed.size() + 31) / 32 * 32, '\n');
  return seeds;
}

}  // namespace

Target TraceTarget() { return {Run, Seeds}; }

}  // namespace tessera::fuzz
