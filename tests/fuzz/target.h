// What the fuzz targets have in common. docs/testing.md says how to run them.
#ifndef TESSERA_TESTS_FUZZ_TARGET_H_
#define TESSERA_TESTS_FUZZ_TARGET_H_

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace tessera::fuzz {

using Bytes = std::span<const std::byte>;

struct Target {
  // Returns whether the input got all the way: a file was read whole, a client got a page. Throws
  // if the code under test breaks a promise.
  bool (*run)(Bytes input);
  // Inputs that get all the way.
  std::vector<std::string> (*seeds)();
};

Target DdsTarget();
Target Ktx2Target();
Target PageFileTarget();
Target SessionTarget();
Target TraceTarget();

inline void Require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("this does not hold: ") + promise);
}

inline void RequireOk(const Status& status) {
  if (!status.ok()) throw std::logic_error(status.message());
}

inline Bytes BytesOf(const std::string& text) { return std::as_bytes(std::span(text)); }

}  // namespace tessera::fuzz

#endif  // TESSERA_TESTS_FUZZ_TARGET_H_
