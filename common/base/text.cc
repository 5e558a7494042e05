#include "common/base/text.h"

#include <clocale>
#include <cstdlib>
#include <cwchar>
#include <cwctype>

#include "fmt/format.h"

namespace tessera {

std::string Printable(const std::string& text) {
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(kUtf8);
  std::string result;
  for (size_t at = 0; at < text.size();) {
    std::mbstate_t state{};
    wchar_t character = 0;
    const size_t length = std::mbrtowc(&character, &text[at], text.size() - at, &state);
    if (length <= MB_CUR_MAX && std::iswprint(character) != 0) {
      result.append(text, at, length);
      at += length;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[at++]));
    }
  }
  uselocale(previous);
  return result;
}

std::string PrintableWithin(const std::string& text, size_t bytes) {
  const std::string whole = Printable(text);
  // A cut can split a character into up to three bytes, of which each then takes four.
  return whole.size() <= bytes ? whole : Printable(whole.substr(0, bytes - 9));
}

std::string Counted(uint64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace tessera
