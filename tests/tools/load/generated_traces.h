// Traces made from camera paths and access patterns.
#ifndef TESSERA_TESTS_TOOLS_LOAD_GENERATED_TRACES_H_
#define TESSERA_TESTS_TOOLS_LOAD_GENERATED_TRACES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "common/format/trace.h"

namespace tessera::test {

// A camera over a textured plane: "eight", "walk", "fly", "out_and_back", "zoom", "crowd" (four
// clients), "tiles" (4,096 small textures), "layers" (three in two shapes) and "phases" (spins and
// walks in turn). Others: "loop", "zipf", "uniform" and "scan" (beside a hot set).
Trace GenerateTrace(const std::string& pattern, uint32_t frames);

}  // namespace tessera::test

#endif  // TESSERA_TESTS_TOOLS_LOAD_GENERATED_TRACES_H_
