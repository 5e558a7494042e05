// Hands libFuzzer the target that TESSERA_FUZZ_TARGET names.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "tests/fuzz/target.h"
#include "tests/support/files.h"

// Writes the seeds into the folder $TESSERA_FUZZ_SEEDS, if that is set.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* setting = std::getenv("TESSERA_FUZZ_SEEDS");
  if (setting == nullptr) return 0;
  const std::filesystem::path folder = setting;
  int number = 0;
  for (const std::string& seed : tessera::fuzz::TESSERA_FUZZ_TARGET().seeds())
    tessera::test::WriteFile(folder / ("seed-" + std::to_string(number++)), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tessera::fuzz::TESSERA_FUZZ_TARGET().run(std::as_bytes(std::span(data, size)));
  return 0;
}
