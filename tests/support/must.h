#ifndef TESSERA_TESTS_SUPPORT_MUST_H_
#define TESSERA_TESTS_SUPPORT_MUST_H_

#include <chrono>
#include <stdexcept>
#include <string>
#include <utility>

namespace tessera::test {

// For waits that only a fault makes long.
inline constexpr std::chrono::seconds kPatience(60);

// The value, or an exception that fails the test.
template <typename Outcome>
auto Must(Outcome result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return *std::move(result);
}

}  // namespace tessera::test

#endif  // TESSERA_TESTS_SUPPORT_MUST_H_
