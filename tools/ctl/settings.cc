#include "tools/ctl/settings.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "common/base/byte_size.h"
#include "common/base/text.h"

namespace tessera::ctl {

Result<v1::Settings> ParseSettings(std::optional<uint64_t> budget,
                                   const std::vector<std::string>& weights) {
  if (!budget && weights.empty())
    return InvalidArgumentError("nothing to set: give --budget or --weight");
  v1::Settings settings;
  if (budget) settings.set_budget_bytes(*budget);
  for (const std::string& text : weights) {
    const size_t equals = text.rfind('=');
    double weight = 0;
    if (equals == std::string::npos || !absl::SimpleAtod(text.substr(equals + 1), &weight))
      return InvalidArgumentError("--weight takes LABEL=NUMBER, not '" + text + "'");
    (*settings.mutable_weights())[Printable(text.substr(0, equals))] = weight;
  }
  return settings;
}

std::string DescribeSettings(const v1::Settings& settings, const v1::DaemonStatus& status) {
  std::string text;
  if (settings.has_budget_bytes())
    absl::StrAppendFormat(&text, "The budget is %s.\n", FormatByteSize(status.budget_bytes()));
  for (const auto& [label, weight] :
       std::map<std::string, double>(settings.weights().begin(), settings.weights().end())) {
    const bool connected =
        std::ranges::count(status.clients(), label, &v1::ClientStatus::label) > 0;
    absl::StrAppendFormat(&text, "The weight of %s is %g%s.\n", label, weight,
                          connected ? "" : "; no client has that label now");
  }
  return text;
}

}  // namespace tessera::ctl
