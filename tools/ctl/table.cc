#include "tools/ctl/table.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace tessera::ctl {

std::string FormatTable(const std::vector<std::vector<std::string>>& rows) {
  if (rows.size() < 2) return "";
  std::vector<int> widths(rows[0].size() - 1);
  for (const auto& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max<int>(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i)
      absl::StrAppendFormat(&text, "%*s  ", widths[i], row[i]);
    text += row.back() + "\n";
  }
  return text;
}

std::string FormatShare(double part, double whole) {
  return whole == 0 ? "-" : absl::StrFormat("%.1f%%", 100 * part / whole);
}

}  // namespace tessera::ctl
