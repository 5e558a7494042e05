#include "tools/bake/plan/file_names.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/format/page_file.h"

namespace tessera::bake {
namespace {

// Lists of words, with a space on both sides of each.
constexpr char kColorWords[] =
    " color colour col basecolor basecolour albedo alb diffuse diff emissive emission ";
constexpr char kNormalWords[] =
    " normal normals normalmap normalgl normaldx nrm nrml nml nmap ddn ";
constexpr char kDoubtfulNormalWords[] = " n nm nor norm ";
constexpr char kMaskWords[] =
    " roughness rgh metallic metalness metalic ao occlusion ambientocclusion occ height heightmap "
    "displacement disp bump glossiness smoothness opacity transparency cavity curvature thickness ";
constexpr char kDoubtfulMaskWords[] = " mask rough metal gloss spec specular alpha depth ";
constexpr char kDataWords[] = " orm rma mra mrao rmao maskmap data flowmap splatmap ";
constexpr char kOpacityWords[] = " opacity transparency alpha mask ";
// These may follow the word that counts.
constexpr char kSuffixWords[] =
    " k x bit bits v lod udim map tex texture gl dx ogl open opengl direct directx raw srgb s rgb "
    "linear lin acescg png jpg jpeg tif tiff tga exr ";
constexpr char kImageExtensions[] = " .png .jpg .jpeg .tif .tiff .tx .tga .exr .hdr .dds .ktx2 ";

bool IsAmong(const std::string& word, const char* words) {
  return absl::StrContains(words, " " + absl::AsciiStrToLower(word) + " ");
}

// Splits at punctuation, digits and camelCase humps. Bytes beyond ASCII count as letters.
std::vector<std::string> WordsOf(const std::string& name) {
  std::vector<std::string> words;
  bool in_word = false;
  for (const char c : name) {
    const bool letter = absl::ascii_isalpha(c) || !absl::ascii_isascii(c);
    if (letter &&
        (!in_word || (absl::ascii_isupper(c) && absl::ascii_islower(words.back().back()))))
      words.emplace_back();
    if (letter) words.back() += c;
    in_word = letter;
  }
  return words;
}

NameHint HintFromWord(const std::string& word) {
  if (IsAmong(word, kColorWords)) return {Usage::kColor};
  if (IsAmong(word, kNormalWords)) return {Usage::kNormal};
  if (IsAmong(word, kDoubtfulNormalWords)) return {Usage::kNormal, true};
  if (IsAmong(word, kMaskWords)) return {Usage::kMask};
  if (IsAmong(word, kDoubtfulMaskWords)) return {Usage::kMask, true};
  if (IsAmong(word, kDataWords)) return {Usage::kData};
  return {};
}

}  // namespace

NameHint HintFromName(const std::string& path) {
  std::vector<std::string> words = WordsOf(std::filesystem::path(path).stem());
  bool sized = false;
  for (; !words.empty() && IsAmong(words.back(), kSuffixWords); words.pop_back()) {
    if (words.size() > 1 && IsAmong(words[words.size() - 2] + words.back(), kDataWords))
      return {Usage::kData};
    sized = sized || IsAmong(words.back(), " k ");
  }
  if (words.empty()) return {};
  // Ambient occlusion, roughness and metalness; but robot_arm.png is an arm.
  if (words.back() == "ARM" || (words.back() == "arm" && sized)) return {Usage::kData};

  NameHint hint = HintFromWord(words.back());
  hint.means_opacity = IsAmong(words.back(), kOpacityWords);
  if (hint.usage == Usage::kMask && words.size() > 1) {
    const std::optional<Usage> before = HintFromWord(words[words.size() - 2]).usage;
    if (before == Usage::kColor || before == Usage::kNormal) hint.usage_beside_alpha = before;
  }
  return hint;
}

bool HasImageExtension(const std::string& path) {
  return IsAmong(std::filesystem::path(path).extension(), kImageExtensions);
}

std::optional<UdimName> SplitUdimName(const std::string& path) {
  const size_t dot = path.rfind('.');
  if (dot == std::string::npos || dot < 5) return std::nullopt;
  const char before = path[dot - 5];
  uint32_t udim = 0;
  if ((before != '.' && before != '_') || !absl::SimpleAtoi(path.substr(dot - 4, 4), &udim) ||
      udim < kFirstUdim || udim > kLastUdim)
    return std::nullopt;
  return UdimName{std::string(path).replace(dot - 4, 4, kUdimToken), udim, before == '.'};
}

}  // namespace tessera::bake
