#ifndef TESSERA_TOOLS_CTL_TABLE_H_
#define TESSERA_TOOLS_CTL_TABLE_H_

#include <string>
#include <vector>

namespace tessera::ctl {

// Right-aligned columns, but for the last: it is for a name, whose width on a terminal is unknown.
// The first row is the heading; without another row, the table is empty.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows);

// "12.5%", or "-" of nothing.
std::string FormatShare(double part, double whole);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_TABLE_H_
