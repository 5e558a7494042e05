#include "common/base/byte_size.h"

#include <array>
#include <charconv>
#include <cmath>

#include "common/base/ascii.h"
#include "fmt/format.h"

namespace tessera {

Result<uint64_t> ParseByteSize(const std::string& text) {
  const std::string trimmed = LowerCase(Trimmed(text));
  double number = 0;
  const auto [rest, error] =
      std::from_chars(trimmed.data(), trimmed.data() + trimmed.size(), number);
  const std::string unit = Trimmed(rest);
  double scale = unit.empty() || unit == "b" ? 1 : 0;
  double power = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    power *= 1024;
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib") scale = power;
  }
  if (error != std::errc() || scale == 0 || !(number >= 0 && number * scale < 0x1p62)) {
    return InvalidArgumentError(
        fmt::format("'{}' is not a size; write it like 512MiB or 1.5G", text));
  }
  return static_cast<uint64_t>(std::llround(number * scale));
}

std::string FormatByteSize(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

uint64_t RoundUpForFormat(uint64_t bytes) {
  uint64_t unit = 1;
  while (bytes / unit >= 1024) unit *= 1024;
  return unit == 1 ? bytes : ((bytes * 10 + unit - 1) / unit * unit + 9) / 10;
}

}  // namespace tessera
