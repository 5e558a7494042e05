// For code that libtessera uses: neither Abseil nor the host's locale has a say.
#ifndef TESSERA_COMMON_BASE_ASCII_H_
#define TESSERA_COMMON_BASE_ASCII_H_

#include <string>

namespace tessera {

inline std::string LowerCase(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

// Without white space at either end.
inline std::string Trimmed(std::string text) {
  constexpr char kSpace[] = " \t\n\v\f\r";
  text.erase(text.find_last_not_of(kSpace) + 1);
  return text.erase(0, text.find_first_not_of(kSpace));
}

}  // namespace tessera

#endif  // TESSERA_COMMON_BASE_ASCII_H_
