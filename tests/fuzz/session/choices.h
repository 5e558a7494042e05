#ifndef TESSERA_TESTS_FUZZ_SESSION_CHOICES_H_
#define TESSERA_TESTS_FUZZ_SESSION_CHOICES_H_

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "tests/fuzz/target.h"

namespace tessera::fuzz {

// Reads a fuzzer's input as a row of decisions. After its end, every byte is 0.
class Choices {
 public:
  explicit Choices(Bytes input) : rest_(input) {}

  bool empty() const { return rest_.empty(); }

  // `count` is at most 256.
  uint32_t Below(size_t count) { return Byte() % count; }
  bool OneIn(size_t count) { return Below(count) == count - 1; }

  template <typename T>
  T Among(std::initializer_list<T> values) {
    return values.begin()[Below(values.size())];
  }

  // Now and then any number at all in place of the one that makes sense.
  uint64_t Mostly(uint64_t sensible) {
    if (!OneIn(256)) return sensible;
    uint64_t any = 0;
    for (uint32_t bytes = 1 + Below(8); bytes > 0; --bytes) any = any << 8 | Byte();
    return any;
  }

  std::string Text() {
    std::string text(Byte(), '\0');
    text.resize(std::min(text.size(), rest_.size()));
    for (char& letter : text) letter = static_cast<char>(Byte());
    return text;
  }

 private:
  uint8_t Byte() {
    if (rest_.empty()) return 0;
    const auto byte = static_cast<uint8_t>(rest_[0]);
    rest_ = rest_.subspan(1);
    return byte;
  }

  Bytes rest_;
};

}  // namespace tessera::fuzz

#endif  // TESSERA_TESTS_FUZZ_SESSION_CHOICES_H_
