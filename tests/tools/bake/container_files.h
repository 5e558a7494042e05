// Makes DDS and KTX2 files, for the tests and as the fuzzers' seeds.
#ifndef TESSERA_TESTS_TOOLS_BAKE_CONTAINER_FILES_H_
#define TESSERA_TESTS_TOOLS_BAKE_CONTAINER_FILES_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "tessera/types.h"

namespace tessera::bake {

enum Scheme : uint32_t { kPlain = 0, kZstd = 2, kZlib = 3 };

std::string Dds(Format format, uint32_t width, uint32_t height,
                const std::vector<std::string>& mips);
// One pixel, without the DX10 header.
std::string LegacyDds(uint32_t pixel_flags, const std::string& four_cc, uint32_t bits,
                      std::array<uint32_t, 4> masks, const std::string& data);
std::string Ktx2(uint32_t vulkan_format, uint32_t width, uint32_t height,
                 const std::vector<std::string>& mips, Scheme scheme = kPlain,
                 const std::string& key_value = "");

// Overwrites a little-endian field.
std::string Patched(std::string file, size_t offset, uint32_t value);

}  // namespace tessera::bake

#endif  // TESSERA_TESTS_TOOLS_BAKE_CONTAINER_FILES_H_
