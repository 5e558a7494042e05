#ifndef TESSERA_COMMON_BASE_TEXT_H_
#define TESSERA_COMMON_BASE_TEXT_H_

#include <cstdint>
#include <string>

namespace tessera {

// Makes a name that a user chose safe for a terminal, a log line or a protobuf string: control
// characters and bytes that are not UTF-8 become \xNN. All else stays.
std::string Printable(const std::string& text);
// The same, cut to at most so many bytes.
std::string PrintableWithin(const std::string& text, size_t bytes);

// "1 page", "2 pages".
std::string Counted(uint64_t count, const char* noun);

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_TEXT_H_
